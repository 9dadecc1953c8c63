package email

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"conduit/channels/email/googletest"
)

const (
	pushTopic   = "projects/made-up/topics/gmail"
	pushAccount = "push@made-up.iam.gserviceaccount.com"
)

func TestTheWatchRenewsItselfAndStopsWhenUnset(t *testing.T) {
	g := newRig(t, "push_topic = '"+pushTopic+"'", "push_account = '"+pushAccount+"'", "poll_every = '1h'")
	g.fake.FailNext("watch", 1, googletest.Fault{Status: http.StatusServiceUnavailable})
	g.pass(60 * time.Hour)
	if g.fake.Calls("watch") != 4 || g.fake.Watched() != pushTopic {
		t.Errorf("%d calls, want the first, a failure and two renewals", g.fake.Calls("watch"))
	}
	g.push.PushTopic, g.push.PushAccount = "", ""
	g.pass(3 * time.Hour)
	if g.fake.Calls("stop") != 1 || g.fake.Watched() != "" {
		t.Error("the watch was not stopped once")
	}
	g.wantSaid()
}

func TestARefusedWatchIsReportedOnceAndPollingGoesOn(t *testing.T) {
	g := newRig(t, "push_topic = 'projects/other/topics/gmail'", "push_account = '"+pushAccount+"'")
	id := g.deliver("mail", plainVerdict)
	g.pass(time.Hour)
	g.wantSaid("Invalid topicName")
	g.wantLabels(id, filedPlain)
	if w, err := ReadWatch(g.DB.Reader); err != nil || w.Topic != "" || !strings.Contains(w.Problem, "Invalid topicName") {
		t.Errorf("the refused watch is %+v (%v)", w, err)
	}
	g.push.PushTopic = pushTopic
	g.pass(time.Hour)
	if w, err := ReadWatch(g.DB.Reader); err != nil || w.Topic != pushTopic || w.Problem != "" || !w.Expires.After(g.began) {
		t.Errorf("the clearReport watch is %+v (%v)", w, err)
	}
}

func TestOnlyGooglesOwnPushWakesTriage(t *testing.T) {
	g := newRig(t, "push_topic = '"+pushTopic+"'", "push_account = '"+pushAccount+"'")
	<-g.woken // by the opening of the account
	const base = "https://conduit.example.com"
	token := func(claim string, value any) string {
		return g.fake.PushToken(base+PushPath, pushAccount, map[string]any{claim: value}, nil)
	}
	push := func(base, token string) (int, bool) {
		req, answer := httptest.NewRequestWithContext(t.Context(), http.MethodPost, PushPath, nil), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+token)
		g.service.PushHandler(func() string { return base })(answer, req)
		return answer.Code, len(g.woken) > 0
	}
	for name, bad := range map[string]string{
		"none": "", "junk": "a.b.c", "issuer": token("iss", "https://example.org"), "audience": token("aud", "other"),
		"account": token("email", "other@made-up.iam.gserviceaccount.com"), "unverified": token("email_verified", false),
		"expired": token("exp", time.Now().Add(-time.Minute).Unix()), "key": g.fake.PushToken(base+PushPath, pushAccount, nil, googletest.NewKey()),
	} {
		if status, woken := push(base, bad); status != http.StatusUnauthorized || woken {
			t.Errorf("%s: status %d, woken %v", name, status, woken)
		}
	}
	if status, _ := push("", token("sub", "1")); status != http.StatusUnauthorized {
		t.Errorf("with no audience to compare, the status is %d", status)
	}
	if status, woken := push(base, token("sub", "1")); status != http.StatusNoContent || !woken {
		t.Errorf("a good push: status %d, woken %v", status, woken)
	}
}
