package main

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"conduit/conduit/conduittest"
)

func TestAPipeIsReadUntilItEndsOrGoesIdle(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx      context.Context
		patience pipePatience
		text     string
		closed   bool
		want     error
	}{
		"it ends":           {t.Context(), pipePatience{time.Hour, time.Hour}, "all", true, nil},
		"it never begins":   {t.Context(), pipePatience{time.Millisecond, time.Hour}, "", false, errIdle},
		"it stops half-way": {t.Context(), pipePatience{time.Hour, time.Millisecond}, "half", false, errIdle},
		"Ctrl-C is pressed": {cancelled, pipePatience{}, "", false, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			from, to, err := os.Pipe()
			conduittest.Must(t, err)
			defer from.Close()
			defer to.Close()
			_, err = to.WriteString(c.text)
			conduittest.Must(t, err)
			if c.closed {
				conduittest.Must(t, to.Close())
			}
			got, err := io.ReadAll(&patientReader{ctx: c.ctx, file: from, patience: c.patience})
			if string(got) != c.text || !errors.Is(err, c.want) {
				t.Errorf("it read %q, and gave %v", got, err)
			}
		})
	}
}
