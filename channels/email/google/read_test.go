package google

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"google.golang.org/api/gmail/v1"
)

func TestAMailsTextStreamsPastTheRestOfTheAnswer(t *testing.T) {
	for extra := range 3 { // each length of padding
		text := strings.Repeat("\xff\xfe?", 10_000) + strings.Repeat("x", extra)
		padded := base64.URLEncoding.EncodeToString([]byte(text))
		for _, raw := range []string{padded, strings.TrimRight(padded, "="), strings.ReplaceAll(padded, "=", `\u003d`)} {
			for _, wanted := range []int{5, len(text)} {
				answer := `{"labelIds":["a","raw"],"snippet":",\"raw\":\"x",` + "\n" + ` "raw": "` + raw + `","internalDate":"7"}`
				var got []byte
				rest, err := divertRaw(bufio.NewReader(strings.NewReader(answer)), func(r io.Reader) { got, _ = io.ReadAll(io.LimitReader(r, int64(wanted))) })
				var m gmail.Message
				if err = errors.Join(err, json.Unmarshal(rest, &m)); err != nil || string(got) != text[:wanted] || len(m.Raw) > 2 || len(m.LabelIds) != 2 || m.InternalDate != 7 {
					t.Errorf("%d of %d bytes were read, leaving %.200s (%v)", len(got), wanted, rest, err)
				}
			}
		}
	}
}

func TestAnAnswerThatBreaksOffIsNotTakenForAShortMail(t *testing.T) {
	answer := io.MultiReader(strings.NewReader(`{"raw":"QUJD`), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := divertRaw(bufio.NewReader(answer), func(r io.Reader) { _, _ = io.ReadAll(r) }); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the error is %v", err)
	}
}
