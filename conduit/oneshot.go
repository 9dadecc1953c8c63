package conduit

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"conduit/conduit/claude"
)

// Longer than the CLI's own retries, so that an outage is reported as one.
const oneShotLimit = 5 * time.Minute

// AskOnce puts one question to a locked-down Claude Code, outside any conversation. It is
// for services. During a Hold it starts nothing, and gives a *claude.UnusableError.
func (r *Router) AskOnce(ctx context.Context, q claude.OneShot) (json.RawMessage, error) {
	if hold := r.Hold(); time.Now().Before(hold.Until) {
		// No Until, as the owner may end the hold sooner.
		return nil, &claude.UnusableError{Kind: hold.Kind, Detail: hold.Detail}
	}
	dir := filepath.Join(r.Paths.StateDir, "empty")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, &claude.UnusableError{Kind: claude.FailedStart, Detail: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, oneShotLimit)
	defer cancel()
	return r.launcher.Ask(ctx, r.Config.Claude.Program, dir, r.ChildEnv, q)
}
