package telegramtest

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // the formats that sendPhoto takes
	_ "image/jpeg"
	_ "image/png"
	"mime"
	"net/http"
	"path"

	"github.com/go-telegram/bot/models"
)

const (
	maxDownload   = 20 << 20
	maxPhotoBytes = 10 << 20
	maxPhotoSides = 10000
	maxPhotoRatio = 20
)

type file struct {
	File
	path string // set by getFile; until then there is nothing to download
}

// keep stores a file and returns its id.
func (s *Server) keep(f File) string {
	id := fmt.Sprintf("file_%d", len(s.files)+1)
	s.files[id] = &file{File: f}
	return id
}

func (s *Server) attachDocument(m *Message, f File) {
	id := s.keep(f)
	kind, _, _ := mime.ParseMediaType(mime.TypeByExtension(path.Ext(f.Name)))
	m.File = &f
	m.wire.Document = &models.Document{
		FileID: id, FileUniqueID: "u" + id, FileName: f.Name, MimeType: kind, FileSize: int64(len(f.Data)),
	}
}

// attachPhoto lists a thumbnail first, as Telegram does, so that a bot which
// takes the wrong size gets the wrong bytes.
func (s *Server) attachPhoto(m *Message, f File) {
	f.Photo = true
	thumbnail := File{Data: f.Data[:len(f.Data)/2]}
	small, full := s.keep(thumbnail), s.keep(f)
	m.File = &f
	m.wire.Photo = []models.PhotoSize{
		{FileID: small, FileUniqueID: "u" + small, Width: 90, Height: 60, FileSize: len(thumbnail.Data)},
		{FileID: full, FileUniqueID: "u" + full, Width: 1280, Height: 853, FileSize: len(f.Data)},
	}
}

func (s *Server) attachVoice(m *Message, f File) {
	f.Voice = true
	id := s.keep(f)
	m.File = &f
	m.wire.Voice = &models.Voice{FileID: id, FileUniqueID: "u" + id, Duration: 3, MimeType: "audio/ogg", FileSize: int64(len(f.Data))}
}

func isVoiceFormat(data []byte) bool {
	start := data[:min(len(data), 64)]
	return bytes.Contains(start, []byte("OpusHead")) || bytes.Contains(start, []byte("ftypM4A")) || http.DetectContentType(data) == "audio/mpeg"
}

// attachSticker leaves m with no File, since the apps offer none to save.
func (s *Server) attachSticker(m *Message, picture []byte, emoji string) {
	id := s.keep(File{Data: picture})
	m.wire.Sticker = &models.Sticker{FileID: id, FileUniqueID: "u" + id, Type: "regular", Width: 512, Height: 512, Emoji: emoji, FileSize: len(picture)}
}

// upload returns the file that a call carries, or names by its id.
func (s *Server) upload(r *request, field string) (File, error) {
	f, uploaded := r.uploads[field]
	switch id := r.params[field]; {
	case uploaded && len(f.Data) == 0:
		return File{}, badRequest("file must be non-empty")
	case uploaded:
		return f, nil
	case id == "":
		return File{}, badRequest("there is no " + field + " in the request")
	case s.files[id] == nil:
		return File{}, badRequest("wrong file identifier/HTTP URL specified")
	default:
		return s.files[id].File, nil
	}
}

func checkPhoto(data []byte) error {
	if len(data) > maxPhotoBytes {
		return badRequest(fmt.Sprintf("file of size %d bytes is too big for a photo", len(data)))
	}
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return badRequest("IMAGE_PROCESS_FAILED")
	}
	if size.Width+size.Height > maxPhotoSides || max(size.Width, size.Height) > maxPhotoRatio*min(size.Width, size.Height) {
		return badRequest("PHOTO_INVALID_DIMENSIONS")
	}
	return nil
}

func (s *Server) getFile(r *request) (any, error) {
	id := r.params["file_id"]
	f := s.files[id]
	if f == nil {
		return nil, badRequest("invalid file_id")
	}
	if len(f.Data) > maxDownload {
		return nil, badRequest("file is too big")
	}
	f.path = "files/" + id
	return models.File{FileID: id, FileUniqueID: "u" + id, FileSize: int64(len(f.Data)), FilePath: f.path}, nil
}

func (s *Server) download(filePath string) (any, error) {
	if f := s.files[path.Base(filePath)]; f != nil && f.path == filePath {
		return f.Data, nil
	}
	return nil, &Error{Code: http.StatusNotFound, Description: "Not Found"}
}
