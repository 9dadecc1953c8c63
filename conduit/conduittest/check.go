package conduittest

import (
	"strings"
	"testing"
	"time"
)

// Patience bounds a wait. Only a failing test uses it up, so it allows for a very busy machine.
const Patience = 2 * time.Minute

// Until polls for a state that gives no signal, such as a row in the database.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !eventually(done) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Holds checks that text has every piece.
func Holds(t testing.TB, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Errorf("%.300q is missing from:\n%.4000s", piece, text)
		}
	}
}

// Lacks checks that text has none of the pieces.
func Lacks(t testing.TB, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if strings.Contains(text, piece) {
			t.Errorf("%.300q should not be in:\n%.4000s", piece, text)
		}
	}
}
