package program_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"conduit/conduit/md"
	"conduit/conduit/program"
)

func transcribe(keep int, r *md.Renderer, output string, piece int) *program.Transcript {
	transcript := program.NewTranscript(keep, r)
	for ; output != ""; output = output[min(piece, len(output)):] {
		_, _ = io.WriteString(transcript, output[:min(piece, len(output))])
	}
	return transcript
}

func TestATranscriptIsTheSameHoweverItsOutputArrives(t *testing.T) {
	for output, want := range map[string]string{
		"":                                   "",
		"\x1b[31mred\x1b[m\r\n1%\r99%\n":     "red\n99%",
		strings.Repeat("é", 20):              strings.Repeat("é", 20),
		"before\n\x00\x01\x02after\n":        "before\n[9 B of binary data left out]",
		"\x00":                               "[1 B of binary data left out]",
		"A" + strings.Repeat("x", 998) + "Z": "A" + strings.Repeat("x", 19) + "\n[… 960 B left out …]\n" + strings.Repeat("x", 19) + "Z",
		"A" + strings.Repeat("é", 100) + "Z": "A" + strings.Repeat("é", 9) + "\n[… 162 B left out …]\n" + strings.Repeat("é", 9) + "Z",
	} {
		for _, piece := range []int{1, 7, 4096} {
			if got := transcribe(20, md.NewRenderer(), output, piece).Text(true); got != want {
				t.Errorf("%.40q in pieces of %d gave %q, want %q", output, piece, got, want)
			}
		}
	}
}

func TestNoCutOfATranscriptShowsAPartOfASecret(t *testing.T) {
	const secret = "QZJX0QJZX1XQJZ2ZXQJ"
	r := md.NewRenderer(secret)
	for keep := 30; keep < 30+len(secret); keep++ {
		for _, unfinished := range []string{"", secret[:9], secret[:9] + "\x00"} {
			text := transcribe(keep, r, strings.Repeat(secret, 20)+unfinished, 11).Text(unfinished != secret[:9])
			for i := range len(secret) - 2 {
				if strings.Contains(text, secret[i:i+3]) {
					t.Fatalf("keeping %d bytes gave %q", keep, text)
				}
			}
		}
	}
}

func BenchmarkTranscript(b *testing.B) {
	piece := []byte(strings.Repeat(fmt.Sprintln("\x1b[32mok\x1b[m a line of a test's output"), 1000))
	transcript := program.NewTranscript(100_000, md.NewRenderer())
	b.SetBytes(int64(len(piece)))
	for b.Loop() {
		_, _ = transcript.Write(piece)
	}
}
