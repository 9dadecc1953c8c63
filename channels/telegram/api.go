package telegram

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

const (
	callLimit     = 30 * time.Second
	downloadLimit = 3 * time.Minute
	uploadLimit   = 10 * time.Minute
)

// ErrBadToken means that Telegram does not accept the token. Its text tells the owner what to do.
var ErrBadToken = errors.New("the bot token was refused by Telegram: get the current one from @BotFather and run `conduit setup`")

// API calls the Bot API. Its errors hold no secret. What it sends has been blanked by the outbox.
type API struct {
	bot      *bot.Bot
	client   *http.Client
	base     string // ends in the token
	renderer *md.Renderer
	forums   sync.Map // the ids of the groups that have been seen to have topics
}

// NewAPI makes no call. It tells the renderer of the token.
func NewAPI(settings config.Telegram, renderer *md.Renderer) (*API, error) {
	// This transport speaks HTTP/1.1 only. There, giving up on a call closes its
	// connection, where HTTP/2 would go on using one that has died silently.
	client := &http.Client{Transport: statusRecorder{&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     time.Minute,
	}}}
	_, tokenSecret, _ := strings.Cut(settings.Token, ":")
	renderer.AddSecrets(settings.Token, tokenSecret)
	a := &API{client: client, base: settings.APIURL + "/bot" + settings.Token, renderer: renderer}
	var err error
	a.bot, err = bot.New(settings.Token, bot.WithSkipGetMe(), bot.WithServerURL(settings.APIURL), bot.WithHTTPClient(0, client))
	if err != nil {
		return nil, fmt.Errorf("set up the Telegram client: %w", err)
	}
	return a, nil
}

// Me checks the token, and says whose it is.
func (a *API) Me(ctx context.Context) (me *models.User, err error) {
	err = a.call(ctx, func(ctx context.Context) error {
		me, err = a.bot.GetMe(ctx)
		if errors.Is(err, bot.ErrorNotFound) { // a malformed token
			return bot.ErrorUnauthorized
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return me, nil
}

// attempt is how far a call got. The library's errors do not say.
type attempt struct {
	written atomic.Bool
	status  int
}

type (
	attemptKey struct{}
	answerKey  struct{} // for a buffer that gets a copy of the answer
)

type statusRecorder struct{ *http.Transport }

func (t statusRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.Transport.RoundTrip(req)
	if at, ok := req.Context().Value(attemptKey{}).(*attempt); ok && err == nil {
		at.status = resp.StatusCode
	}
	if answer, ok := req.Context().Value(answerKey{}).(*bytes.Buffer); ok && err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, answer), resp.Body}
	}
	return resp, err
}

func (a *API) call(ctx context.Context, do func(context.Context) error) error {
	return a.callWithin(ctx, callLimit, do)
}

// callFor makes one call, and decodes its result as a T. It reads the answer for itself, because
// the library fails on any field that it cannot decode, even one that nobody wants.
func callFor[T any](ctx context.Context, a *API, limit time.Duration, do func(context.Context) error) (T, error) {
	var raw bytes.Buffer
	err := a.callWithin(context.WithValue(ctx, answerKey{}, &raw), limit, do)
	var answer struct {
		OK     bool `json:"ok"`
		Result T    `json:"result"`
	}
	if json.Unmarshal(raw.Bytes(), &answer) != nil || !answer.OK {
		var none T
		return none, cmp.Or(err, outbox.ErrUncertain)
	}
	return answer.Result, nil
}

// create makes a call that posts a message, and returns its id.
func (a *API) create(ctx context.Context, limit time.Duration, send func(context.Context) (*models.Message, error)) (string, error) {
	type message struct {
		ID int `json:"message_id"`
	}
	made, err := callFor[message](ctx, a, limit, func(ctx context.Context) error {
		_, err := send(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	return strconv.Itoa(made.ID), nil
}

// callWithin makes one call, and gives its failure in the terms of package outbox.
func (a *API) callWithin(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	at := new(attempt)
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, attemptKey{}, at), &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) { at.written.Store(true) },
	})
	err := do(ctx)
	if err == nil {
		return nil
	}
	if flood, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return &outbox.WaitError{For: time.Duration(max(flood.RetryAfter, 1)) * time.Second}
	}
	if moved, ok := errors.AsType[*bot.MigrateError](err); ok {
		return &outbox.MovedError{Chat: fmt.Sprint(moved.MigrateToChatID)}
	}
	// Only the text is kept, since the original may hold the address with the token in it.
	text := a.renderer.Plain(md.Line(err.Error(), 300))
	switch {
	case errors.Is(err, bot.ErrorUnauthorized):
		return ErrBadToken
	case errors.Is(err, bot.ErrorConflict):
		return fmt.Errorf("%w: %s", errConflict, text)
	case errors.Is(err, bot.ErrorBadRequest), errors.Is(err, bot.ErrorForbidden), at.status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %s", outbox.ErrRefused, text)
	case at.written.Load() && (at.status < 300 || at.status == http.StatusGatewayTimeout):
		return fmt.Errorf("%s (%w)", text, outbox.ErrUncertain)
	}
	return errors.New(text)
}

// Close drops the connections that are kept open.
func (a *API) Close() { a.client.CloseIdleConnections() }
