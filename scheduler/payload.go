package scheduler

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"conduit/conduit/store"
)

// A payload is outside text that starts a run. It waits in the database until the task is idle,
// and reaches Claude only as material.

const (
	// WebhookPath is followed by a task's secret.
	WebhookPath = "/task/"

	largestPayload  = 256 << 10
	payloadsPerHour = 60
	mostWaiting     = 20

	causeWebhook = "started by its webhook"
	causePayload = "run with a payload"
)

// These are the reasons for which a payload is refused.
var (
	errPayloadSize = fmt.Errorf("a payload can be at most %d KiB", largestPayload>>10)
	errPayloadKind = errors.New("a payload must be text")
	errPayloadRate = fmt.Errorf("a task takes at most %d payloads an hour, and %d can wait", payloadsPerHour, mostWaiting)
	errTaskPaused  = errors.New("the task is paused")
)

// ReadPayload reads no more than is needed to refuse one that is too large.
func ReadPayload(source io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(source, largestPayload+1))
	switch text := string(data); {
	case err != nil:
		return "", fmt.Errorf("read the payload: %w", err)
	case len(text) > largestPayload:
		return "", errPayloadSize
	case strings.Contains(text, "\x00"):
		return "", errPayloadKind
	default:
		return strings.ToValidUTF8(text, "\uFFFD"), nil
	}
}

// RequestWithPayload has the daemon run a task with what ReadPayload gave, after any earlier payloads.
func (ts *TaskStore) RequestWithPayload(tx *store.Tx, t store.Task, text string) error {
	return ts.addPayload(tx, t, causePayload, text)
}

func (ts *TaskStore) addPayload(tx *store.Tx, t store.Task, cause, text string) error {
	now := ts.Now()
	counts, err := tx.CountTaskPayloads(t.Serial, now.Add(-time.Hour), now)
	switch {
	case err != nil:
		return err
	case ts.isPaused(t):
		return errTaskPaused
	case counts.Recent >= payloadsPerHour || counts.Waiting >= mostWaiting:
		return errPayloadRate
	}
	if err := tx.PruneTaskPayloads(t.Serial, now.Add(-time.Hour)); err != nil {
		return err
	}
	return tx.AddTaskPayload(&store.TaskPayload{Task: t.Serial, Cause: cause, Text: text, Waiting: true, ReceivedAt: now})
}

// firePayload starts a run for a task's oldest payload, if the task is free to.
func (s *Scheduler) firePayload(tx *store.Tx, serial int64, _ time.Time) error {
	t, err1 := tx.TaskNumbered(serial)
	p, err2 := tx.NextTaskPayload(serial)
	if err := cmp.Or(err1, err2); err != nil || s.isPaused(t) {
		return err
	}
	var material []store.Material
	if !isBlank(p.Text) {
		material = append(material, store.Material{Source: "the payload that started this run", Text: s.Renderer.Redact(p.Text)})
	}
	switch err := s.start(tx, t, store.TaskRun{Cause: p.Cause, DueAt: p.ReceivedAt}, material...); {
	case errors.Is(err, ErrBusy):
		return nil
	case err != nil:
		return err
	}
	return tx.SpendTaskPayload(p.ID)
}

// applyWebhook gives a task a new address, or takes its address away. Only the secret's digest is kept.
func (ts *TaskStore) applyWebhook(p *Plan, d Draft) {
	switch {
	case d.Webhook == nil:
	case *d.Webhook:
		secret := strings.ToLower(rand.Text())
		p.Webhook, p.WebhookURL = webhookDigest(secret), ts.Address()+WebhookPath+secret
	default:
		p.Webhook = ""
	}
}

func webhookDigest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// ServeWebhook takes a payload for the task whose secret ends the path. It answers with nothing of the task's.
func (s *Scheduler) ServeWebhook(w http.ResponseWriter, req *http.Request) {
	err := s.takeWebhook(webhookDigest(strings.TrimPrefix(req.URL.Path, WebhookPath)), req.Body)
	switch {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case errors.Is(err, store.ErrNotFound):
		http.NotFound(w, req)
	case errors.Is(err, errPayloadSize):
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
	case errors.Is(err, errPayloadKind):
		http.Error(w, err.Error(), http.StatusUnsupportedMediaType)
	case errors.Is(err, errTaskPaused):
		http.Error(w, err.Error(), http.StatusConflict)
	case errors.Is(err, errPayloadRate):
		w.Header().Set("Retry-After", "60")
		http.Error(w, err.Error(), http.StatusTooManyRequests)
	default:
		s.Log.Error("take a task's payload", "error", err)
		http.Error(w, "the payload was not stored: send it again", http.StatusServiceUnavailable)
	}
}

func (s *Scheduler) takeWebhook(digest string, body io.Reader) error {
	// A stranger's request is not read, and does not hold up the database's writer.
	if _, err := s.DB.TaskWithWebhook(digest); err != nil {
		return err
	}
	text, err := ReadPayload(body)
	if err != nil {
		return err
	}
	return s.DB.Update(func(tx *store.Tx) error {
		t, err := tx.TaskWithWebhook(digest)
		if err != nil {
			return err
		}
		tx.OnCommit(s.Wake)
		return s.addPayload(tx, t, causeWebhook, text)
	})
}
