package setup

import (
	"fmt"
	"strings"

	"github.com/skip2/go-qrcode"
)

// terminalQR draws a QR code. It sets both colours itself, from the part of the palette that themes leave alone:
// a code in the terminal's own colours comes out inverted on half of them.
func terminalQR(text string) (string, error) {
	code, err := qrcode.New(text, qrcode.Low)
	if err != nil {
		return "", fmt.Errorf("draw the QR code: %w", err)
	}
	const blackOnWhite, plain = "\x1b[38;5;16;48;5;231m", "\x1b[0m"
	var b strings.Builder
	for line := range strings.Lines(code.ToSmallString(true)) {
		b.WriteString("  " + blackOnWhite + strings.TrimSuffix(line, "\n") + plain + "\n")
	}
	return b.String(), nil
}
