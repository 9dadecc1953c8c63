package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

const (
	contactVar   = "telegram.contact"
	telegramKeep = 24 * time.Hour // how long Telegram keeps an update
	batchLimit   = 100
)

var errConflict = errors.New("another program takes this bot's updates")

// contact is what must be remembered of polling across restarts.
type contact struct {
	PolledAt   time.Time `json:"polled_at"`
	ConflictAt time.Time `json:"conflict_at"`
}

// poll hands updates on in order. Asking for an offset confirms all before it, so the
// offset passes an update only once it is stored, by the router or in the waiting list.
func (c *Channel) poll(ctx context.Context) {
	var last contact
	if err := c.DB.Var(contactVar, &last); err != nil {
		c.Log.Error("read when Telegram was last polled", "error", err)
	}
	var offset int64
	var gathered gathering
	// The first poll, and the first after a failure, returns at once, so that health is known.
	for failures, wait := 0, time.Duration(0); ctx.Err() == nil; {
		c.polling.Lock()
		updates, err := c.getUpdates(ctx, offset, wait, c.pollLimit())
		c.polling.Unlock()
		if ctx.Err() != nil {
			return
		}
		c.noteContact(&last, err)
		if err == nil {
			if len(updates) == 0 {
				offset = 0 // all is confirmed, and after an idle week the ids may restart lower
			}
			err = c.handleBatch(ctx, updates, &offset, &gathered)
		}
		c.health.note(err)
		if err == nil {
			failures, wait = 0, c.options.PollWait
			continue
		}
		// A poll that returns at once would end a rival's, and so hide the conflict.
		failures++
		if !errors.Is(err, errConflict) {
			wait = 0
		}
		c.pause(ctx, "poll Telegram", err, failures)
	}
}

func (c *Channel) handleBatch(ctx context.Context, updates []models.Update, offset *int64, gathered *gathering) error {
	batch := updates
	for len(updates) > 0 {
		joined, rest, unfinished := pieces(updates, c.pairing.Owner)
		if unfinished && !gathered.complete(updates[0].ID, len(joined)) {
			// More may follow. Left unconfirmed, the pieces are safe with Telegram meanwhile.
			retry.Sleep(ctx, gatherStep)
			return nil
		}
		if err := c.handle(ctx, joined); err != nil {
			return err
		}
		c.health.note(nil)
		*offset, updates = batch[len(batch)-1].ID+1, rest
		if len(rest) > 0 {
			*offset = rest[0].ID
		}
	}
	return nil
}

func (c *Channel) pollLimit() time.Duration { return c.options.PollWait * 4 / 3 }

func (a *API) getUpdates(ctx context.Context, offset int64, wait, limit time.Duration) ([]models.Update, error) {
	body, err := json.Marshal(map[string]any{
		"offset": offset, "limit": batchLimit, "timeout": int(wait.Seconds()),
		"allowed_updates": []string{"message", "edited_message", "callback_query", "message_reaction"},
	})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Result      []json.RawMessage `json:"result"`
		Description string            `json:"description"`
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		} `json:"parameters"`
	}
	err = a.callWithin(ctx, limit, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.base+"/getUpdates", bytes.NewReader(body))
		if err != nil {
			return err
		}
		req.Header.Set("Content-Type", "application/json")
		resp, err := a.client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		err = json.NewDecoder(resp.Body).Decode(&answer)
		switch resp.StatusCode {
		case http.StatusOK:
			return err
		case http.StatusUnauthorized:
			return bot.ErrorUnauthorized
		case http.StatusConflict:
			return fmt.Errorf("%w, %s", bot.ErrorConflict, answer.Description)
		case http.StatusTooManyRequests:
			return &bot.TooManyRequestsError{RetryAfter: answer.Parameters.RetryAfter}
		}
		return fmt.Errorf("got status %d %s", resp.StatusCode, answer.Description)
	})
	updates := make([]models.Update, len(answer.Result))
	for i, raw := range answer.Result {
		updates[i] = decodeUpdate(raw)
	}
	return updates, err
}

// noteContact warns of what may have cost the owner messages: a day without a poll, or a rival.
func (c *Channel) noteContact(last *contact, pollErr error) {
	now := time.Now().Round(0) // the wall clock, which counts sleep
	next := *last
	var warning md.Doc
	switch {
	case pollErr == nil && now.Sub(last.PolledAt) > 10*time.Minute:
		if gap := now.Sub(last.PolledAt); !last.PolledAt.IsZero() && gap > telegramKeep {
			warning = md.Format("⚠️ Conduit was out of touch for %s. Telegram keeps messages for only 24 hours, so it may have dropped some: send again whatever gets no answer.", md.Elapsed(gap))
		}
		next.PolledAt = now
	case errors.Is(pollErr, errConflict) && now.Sub(last.ConflictAt) > 10*time.Minute:
		if now.Sub(last.ConflictAt) > time.Hour {
			warning = md.Format("⚠️ Another program is polling this bot, and may take your messages. Stop it, or give it a bot of its own.")
			if strings.Contains(pollErr.Error(), "ebhook") {
				warning = md.Format("⚠️ This bot has a webhook, so Conduit gets none of your messages. Stop the program that set it, and run `conduit doctor` to see how to remove it.")
			}
		}
		next.ConflictAt = now
	default:
		return
	}
	err := c.DB.Update(func(tx *store.Tx) error {
		if err := tx.SetVar(contactVar, next); err != nil {
			return err
		}
		return c.Outbox.Tell(tx, outbox.Message{Text: warning}) // an empty message has no parts
	})
	if err == nil {
		*last = next
	}
}
