package files

import (
	"bytes"
	"image"
	_ "image/gif" // the formats that the API takes
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/webp"
)

// A picture that the API refuses stays in the session's history, and fails later turns too.
// One past these limits is only saved: Claude Code's Read tool scales it down.
const (
	maxPictureBytes = 3_750_000 // 5 MB as base64
	maxPictureSide  = 8000
	maxPixels       = 25_000_000 // bounds the memory that checking it takes
	maxPictures     = 20
	maxPromptBytes  = 15_000_000 // a whole request may have 32 MB
)

// pictureBudget counts the pictures of one prompt.
type pictureBudget struct{ count, bytes int }

// admit says whether data is a valid picture that there is room for. The name and type that
// came with it prove nothing.
func (b *pictureBudget) admit(data []byte) (mediaType string, ok bool) {
	if len(data) > maxPictureBytes || b.count == maxPictures || b.bytes+len(data) > maxPromptBytes {
		return "", false
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || max(size.Width, size.Height) > maxPictureSide || size.Width*size.Height > maxPixels {
		return "", false
	}
	if _, _, err := image.Decode(bytes.NewReader(data)); err != nil {
		return "", false
	}
	b.count++
	b.bytes += len(data)
	return "image/" + format, true
}
