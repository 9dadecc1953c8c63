package conduit

import (
	"errors"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file records how much of a subscription is used, and warns the owner.

const (
	warnedVar = "claude.warned_until" // by warning
	// warnAt is the share of a window from which its limit is near. Claude Code's own warning
	// can come at a quarter, if much is used early in the week.
	warnAt = 0.8
)

func (c *conversation) planUsed(usage claude.PlanUsage) {
	c.all.write(func(tx *store.Tx) error {
		for _, window := range usage.Windows {
			if err := errors.Join(tx.PutRateLimit(window), c.warnOnce(tx, window)); err != nil {
				return err
			}
		}
		return nil
	})
}

// warnOnce gives each warning once until its window resets.
func (c *conversation) warnOnce(tx *store.Tx, window claude.RateLimit) error {
	resets, when := time.Now().Add(24*time.Hour), md.Doc{}
	if window.ResetsAt > 0 {
		resets = time.Unix(window.ResetsAt, 0)
		when = md.Format("It resets at %s.", resetTime(resets, c.Config.Timezone.Location()))
	}
	name, text := usageWarning(window)
	if name == "" || time.Now().After(resets) {
		return nil
	}
	warned := map[string]time.Time{}
	if err := tx.Var(warnedVar, &warned); err != nil || time.Now().Before(warned[name]) {
		return err
	}
	warned[name] = resets
	to, hasHome := c.Outbox.Home()
	if !hasHome {
		to = c.address()
	}
	warning := outbox.Message{Text: md.Join(" ", text, when), Silent: !c.QuietUntil(time.Now()).IsZero()}
	return errors.Join(tx.SetVar(warnedVar, warned), c.Outbox.Send(tx, to, warning))
}

// usageWarning has no name if there is nothing to warn of. A limit that stops the work has its own notice.
func usageWarning(window claude.RateLimit) (name string, text md.Doc) {
	switch used := window.Utilization; {
	case window.Status == claude.LimitCovered:
		return "paid " + window.Window, md.Format("💳 Your plan's %s is reached, so Claude now runs on **paid extra usage**.", window.Name())
	case window.Status == claude.LimitReached:
	case used != nil && *used >= warnAt:
		return "near " + window.Window, md.Format("⏳ You have used %.0f%% of your plan's %s.", *used*100, window.Name())
	case used == nil && window.Status == claude.LimitNear:
		return "near " + window.Window, md.Format("⏳ You are close to your plan's %s.", window.Name())
	}
	return "", md.Doc{}
}
