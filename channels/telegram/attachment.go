package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// maxDownload is the most that Telegram hands to a bot.
const maxDownload = 20 << 20

const tooBigAdvice = "Telegram lets a bot fetch only 20 MB: compress or split it, or send a link"

var (
	errTooBig      = fmt.Errorf("%w, as %s", outbox.ErrRefused, tooBigAdvice)
	errUnavailable = errors.New("the file is not available from Telegram just now")
)

// attachments lists a message's files. Only a rich message has more than one.
func attachments(m *models.Message) (files []store.Attachment) {
	holders := []*models.Message{m}
	if m.RichMessage != nil {
		for _, block := range m.RichMessage.Blocks {
			holders = append(holders, asMessage(block))
		}
	}
	for _, holder := range holders {
		if file, ok := attachment(holder); ok {
			files = append(files, file)
		}
	}
	return files
}

// asMessage is a message that has the file of a block.
func asMessage(b models.RichBlock) *models.Message {
	switch {
	case b.RichBlockPhoto != nil:
		return &models.Message{Photo: b.RichBlockPhoto.Photo}
	case b.RichBlockVideo != nil:
		return &models.Message{Video: &b.RichBlockVideo.Video}
	case b.RichBlockAnimation != nil:
		return &models.Message{Animation: &b.RichBlockAnimation.Animation}
	case b.RichBlockAudio != nil:
		return &models.Message{Audio: &b.RichBlockAudio.Audio}
	case b.RichBlockDocument != nil:
		return &models.Message{Document: &b.RichBlockDocument.Document}
	case b.RichBlockVoiceNote != nil:
		return &models.Message{Voice: &b.RichBlockVoiceNote.VoiceNote}
	}
	return &models.Message{}
}

// attachment is a message's own file. Whatever is not a photo, a spoken note or a sticker counts as a document.
func attachment(m *models.Message) (store.Attachment, bool) {
	document := func(id, name, mime string, size int64) (store.Attachment, bool) {
		return store.Attachment{Kind: "document", Ref: id, Name: name, MIME: mime, Size: size}, true
	}
	switch {
	case len(m.Photo) > 0:
		return largestPhoto(m.Photo), true
	case m.LivePhoto != nil && len(m.LivePhoto.Photo) > 0:
		return largestPhoto(m.LivePhoto.Photo), true
	case m.Sticker != nil:
		return stickerPicture(m.Sticker)
	case m.Voice != nil:
		return store.Attachment{Kind: "voice", Ref: m.Voice.FileID, Name: "voice note", MIME: m.Voice.MimeType, Size: m.Voice.FileSize}, true
	case m.Document != nil:
		return document(m.Document.FileID, cmp.Or(m.Document.FileName, "file"), m.Document.MimeType, m.Document.FileSize)
	case m.Animation != nil:
		return document(m.Animation.FileID, cmp.Or(m.Animation.FileName, "animation.mp4"), m.Animation.MimeType, m.Animation.FileSize)
	case m.Audio != nil:
		return document(m.Audio.FileID, cmp.Or(m.Audio.FileName, "audio"), cmp.Or(m.Audio.MimeType, "audio/mpeg"), m.Audio.FileSize)
	case m.Video != nil:
		return document(m.Video.FileID, cmp.Or(m.Video.FileName, "video.mp4"), m.Video.MimeType, m.Video.FileSize)
	case m.VideoNote != nil:
		return store.Attachment{Kind: "round", Ref: m.VideoNote.FileID, Name: "video.mp4", MIME: "video/mp4", Size: int64(m.VideoNote.FileSize)}, true
	}
	return store.Attachment{}, false
}

func largestPhoto(sizes []models.PhotoSize) store.Attachment {
	p := slices.MaxFunc(sizes, func(a, b models.PhotoSize) int { return a.Width*a.Height - b.Width*b.Height })
	return store.Attachment{Kind: "photo", Ref: p.FileID, Name: "photo.jpg", MIME: "image/jpeg", Size: int64(p.FileSize)}
}

// stickerPicture is a sticker or, if it moves, its thumbnail.
func stickerPicture(s *models.Sticker) (store.Attachment, bool) {
	picture := store.Attachment{Kind: "sticker", Ref: s.FileID, Name: "sticker"}
	if !s.IsAnimated && !s.IsVideo {
		return picture, true
	}
	if s.Thumbnail == nil {
		return store.Attachment{}, false
	}
	picture.Ref = s.Thumbnail.FileID
	return picture, true
}

// Download fetches an attachment by its Ref. Its error is outbox.ErrRefused if trying again would not help.
func (a *API) Download(ctx context.Context, ref string) ([]byte, error) {
	data, err := a.download(ctx, ref)
	if errors.Is(err, outbox.ErrUncertain) { // The text of that error is about sending a message.
		return nil, errors.New("the connection to Telegram broke or stalled")
	}
	return data, err
}

func (a *API) download(ctx context.Context, ref string) (data []byte, err error) {
	var file *models.File
	err = a.call(ctx, func(ctx context.Context) (err error) {
		file, err = a.bot.GetFile(ctx, &bot.GetFileParams{FileID: ref})
		return err
	})
	switch {
	case refusedFor(err, "too big"):
		return nil, errTooBig
	case refusedFor(err, "temporarily unavailable"):
		return nil, errUnavailable
	case err != nil:
		return nil, err
	}
	err = a.callWithin(ctx, downloadLimit, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.bot.FileDownloadLink(file), nil)
		if err != nil {
			return err
		}
		resp, err := a.client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("got status %d from Telegram", resp.StatusCode)
		}
		data, err = io.ReadAll(io.LimitReader(resp.Body, maxDownload+1))
		return err
	})
	if len(data) > maxDownload {
		return nil, errTooBig
	}
	return data, err
}
