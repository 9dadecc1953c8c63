package location

import (
	"net/http/httptest"
	"testing"
)

func TestWrongGuessesAreLimitedAndDoNotLockThePhoneOut(t *testing.T) {
	g := newRig(t, password)
	try := func(user, password string, want int) {
		t.Helper()
		req, w := httptest.NewRequestWithContext(t.Context(), "POST", "/owntracks", nil), httptest.NewRecorder()
		if user != "" {
			req.SetBasicAuth(user, password)
		}
		g.ServeOwnTracks(w, req)
		if w.Code != want {
			t.Fatalf("%q with %q was answered %d, want %d", user, password, w.Code, want)
		}
	}
	for range 2 * freeGuesses { // neither of these is a wrong guess
		try("", "", 401)
		try("phone", password, 200)
	}
	for range freeGuesses {
		try("stranger", "wrong", 401)
	}
	try("another", password, 429)
	try("phone", password, 200)

	g.clock = g.clock.Add(guessEvery * 3 / 2)
	try("stranger", "wrong", 401)
	try("stranger", "wrong", 429)

	for range freeGuesses {
		try("phone", "wrong", 401)
	}
	try("phone", password, 429)
}
