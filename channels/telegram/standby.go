package telegram

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/tghtml"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// Standby speaks for a daemon that has no database, and so no outbox. It speaks only in the
// owner's private chat. It confirms no update, so all of them wait at Telegram for the next daemon.
type Standby struct {
	API    *API
	Log    *slog.Logger
	Owner  int64
	Notice md.Doc
	// Button, if set, is the label of the notice's button. OnTap then answers the owner's tap.
	Button string
	OnTap  func(context.Context) md.Doc
}

// Run shows the notice at once, whenever the owner writes or taps, and daily, until ctx ends.
func (s Standby) Run(ctx context.Context) {
	route := outbox.Route("standby", store.NewID()) // a tap that is still unconfirmed must not reach a later standby
	var keyboard [][]store.Button
	if s.Button != "" {
		keyboard = [][]store.Button{{{Label: s.Button, Data: route}}}
	}
	var shownAt time.Time
	seen := map[int64]bool{}
	for pause := time.Duration(0); retry.Sleep(ctx, pause); {
		pause = 2 * time.Second
		updates, err := s.API.getUpdates(ctx, 0, 0, callLimit)
		if err != nil {
			pause = max(pause, outbox.RetryDelay(err, 1))
		}
		isDue := time.Since(shownAt) > telegramKeep
		for _, u := range updates {
			tap := u.CallbackQuery
			switch isTap := tap != nil && tap.From.ID == s.Owner; {
			case seen[u.ID]:
			case isTap && tap.Data == route:
				s.answer(ctx, tap)
			case isTap, sentBy(u.Message, s.Owner):
				isDue = true
			}
			seen[u.ID] = true
		}
		if isDue {
			s.say(ctx, s.Notice, keyboard)
			shownAt = time.Now()
		}
	}
}

func (s Standby) answer(ctx context.Context, tap *models.CallbackQuery) {
	// This only stops the button's spinner.
	_ = s.API.call(ctx, func(ctx context.Context) error {
		_, err := s.API.bot.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: tap.ID})
		return err
	})
	answer := s.OnTap(ctx)
	// What the tap has done may end ctx.
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	s.say(lasting, answer, nil)
}

// say tries until Telegram has taken or refused the message.
func (s Standby) say(ctx context.Context, text md.Doc, keyboard [][]store.Button) {
	for _, rendered := range tghtml.Render(s.API.renderer.Markdown(text)) {
		part := store.Part{Body: rendered.HTML, Plain: rendered.Plain, Buttons: keyboard}
		for failures := 1; ; failures++ {
			_, err := s.API.Send(ctx, outbox.Delivery{To: Address(s.Owner), Part: part})
			if err != nil && failures == 1 && ctx.Err() == nil {
				s.Log.Warn("tell the owner why Conduit waits", "error", err)
			}
			if err == nil || errors.Is(err, outbox.ErrRefused) || !retry.Sleep(ctx, outbox.RetryDelay(err, failures)) {
				break
			}
		}
	}
}
