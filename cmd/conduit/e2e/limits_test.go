package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// refuseModel has the API answer with step for the models of one family.
func (w *world) refuseModel(family string, step claudetest.Step) {
	w.model.Always(func(r *claudetest.Reply) {
		if strings.Contains(r.Model, family) {
			step(r)
			return
		}
		claudetest.Default(r)
	})
}

func TestOneModelsLimitHoldsOnlyThatModel(t *testing.T) {
	w := newWorld(t)
	claudetest.Subscription(w.env)
	resets := time.Now().Add(72 * time.Hour)
	w.refuseModel("opus", claudetest.WindowLimit("seven_day_opus", resets))
	w.start()
	w.phone.Say("/model opus")
	w.ask("a")
	notice := w.card("Use Sonnet", "usage limit")
	w.contains(notice.Text, "opus", resets.UTC().Format("Mon 2 Jan"))
	if _, offered := notice.Button("Use Opus"); offered {
		t.Error("the limited model is offered")
	}
	w.chat("elsewhere", telegramtest.InChat(telegramtest.Forum), telegramtest.InTopic(11))
	w.contains(w.cli("status"), "Messages for claude-opus", "are held until "+resets.UTC().Format("Mon 15:04"))
	w.stop()
	w.contains(w.cli("status", "--json"), `"model_holds"`)
	w.start()
	w.phone.Tap(notice, "Use Sonnet")
	w.answered("a")

	w.phone.Say("/model opus")
	w.ask("b")
	w.until("a second notice", func() bool { return len(w.shown("usage limit")) == 2 })
	if _, tried := w.model.Saw(claudetest.Mark("b")); tried {
		t.Error("the limit was forgotten")
	}
	w.phone.Say("/model haiku")
	w.answered("b")
}

func TestAPlansUsageIsShownAndWarnedOfOnce(t *testing.T) {
	w := newWorld(t)
	claudetest.Subscription(w.env)
	w.start()
	soon, later := time.Now().Add(4*time.Hour).Unix(), time.Now().Add(100*time.Hour).Unix()
	using := func(share float64) claudetest.Step {
		headers := map[string]any{
			"status": "allowed", "reset": soon, "representative-claim": "five_hour",
			"5h-utilization": share, "5h-reset": soon, "7d-utilization": 0.12, "7d-reset": later,
		}
		if share >= 1 {
			headers["status"], headers["overage-status"] = "rejected", "allowed"
		}
		return claudetest.PlanHeaders(headers)
	}
	turn := func(name string, share float64) {
		w.ask(name, claudetest.Together(using(share), claudetest.Default))
		w.answered(name)
	}
	turn("a", 0.31)
	w.phone.Say("/usage")
	w.contains(w.see("Your plan").Text, "5-hour limit: 31% used", "weekly limit: 12% used")
	turn("b", 0.85)
	turn("c", 0.95)
	turn("d", 1)

	// A passing 429, in a turn that extra usage covers, is no reason to wait for the reset.
	passing := claudetest.Fail(http.StatusTooManyRequests, "rate_limit_error", "Slow down")
	w.ask("e", claudetest.Together(using(1.01), claudetest.Bash("ls")), passing, passing)
	w.contains(w.press("Retry", "rate limited").Text, "now and then")
	w.answered("e")
	for _, warning := range []string{"You have used", "paid extra usage"} {
		if n := len(w.shown(warning)); n != 1 {
			t.Errorf("%q came %d times", warning, n)
		}
	}
}

func TestEachRefusalOfALoginIsWordedForItsCause(t *testing.T) {
	w := newWorld(t)
	claudetest.Subscription(w.env)
	w.start()
	w.model.Always(claudetest.Fail(http.StatusUnauthorized, "authentication_error", "OAuth token has expired"))
	w.ask("a")
	notice := w.card("Retry", "not logged in")
	w.contains(notice.Text, "claude setup-token", "env.CLAUDE_CODE_OAUTH_TOKEN")

	w.model.Always(claudetest.Fail(http.StatusForbidden, "permission_error", "OAuth authentication is currently not allowed for this organization."))
	w.phone.Tap(notice, "Retry")
	notice = w.card("Retry", "plan may have ended")
	w.contains(notice.Text, "Your messages are kept")

	w.refuseModel("sonnet", claudetest.Fail(http.StatusForbidden, "permission_error", "This account has no access to the model."))
	w.phone.Tap(notice, "Retry")
	w.press("Use Haiku", "refuses the model")
	w.answered("a")
}
