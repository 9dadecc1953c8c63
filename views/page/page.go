// Package page renders Markdown as one self-contained HTML page. Nothing in the source is
// passed on as markup, and the page loads nothing from anywhere.
package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"
	"time"

	"conduit/conduit/md"
	"conduit/views/form"
)

var (
	//go:embed page.html
	layoutSource string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
	//go:embed review.js
	reviewScript string

	layout = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(layoutSource)) })
)

// Page is what to render.
type Page struct {
	Title  md.Doc
	Source md.Doc // with any action tags
	Footer string
	// View is the id under which the form or the comments are submitted. With none, a form only
	// points to the chat, and comments are copied.
	View string
	Sent form.Answer // If set, a form shows it and is locked. For a review it has the comments so far.
	// Unsent is what an open form is filled in with. AwaitsTap says that it waits to be confirmed in the chat.
	Unsent    form.Answer
	AwaitsTap bool
	// Review, if set, follows the source.
	Review *Review
	// Renderer makes text of the title, the source and the contents.
	Renderer *md.Renderer
	// Highlighting is the time that colouring code may take in all. Later code is plain.
	Highlighting time.Duration
}

// Policy is the Content-Security-Policy of every page: its own style and scripts, the pictures
// that it holds, and requests to where it came from.
func Policy() string {
	return fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s' '%s'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'",
		digest(style), digest(script), digest(reviewScript))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// Render returns the page's HTML.
func (p Page) Render() ([]byte, error) {
	body, err := renderBody(p)
	if err != nil {
		return nil, fmt.Errorf("render a page: %w", err)
	}
	// A secret may appear only now that the Markdown's escapes are resolved.
	heading, text := "", p.Renderer.Redact(body.html)
	if strings.HasPrefix(text, "<h1") { // the contents go under it
		end := strings.Index(text, "</h1>") + len("</h1>")
		heading, text = text[:end], text[end:]
	}
	scripts := "<script>" + script + "</script>"
	if p.Review != nil {
		text += body.review()
		scripts += "<script>" + reviewScript + "</script>"
	}
	var out bytes.Buffer
	err = layout().Execute(&out, map[string]any{
		"Page": p, "Title": p.Renderer.Plain(p.Title), "Policy": Policy(),
		"Style": template.HTML("<style>" + style + "</style>"), "Script": template.HTML(scripts),
		"Heading": template.HTML(heading), "Contents": body.contents, "Body": template.HTML(text),
		"Direction": body.direction, "MaxText": form.MaxText, "Form": body.form, "Locked": p.View == "" || p.Sent != nil,
	})
	if err != nil {
		return nil, fmt.Errorf("render a page: %w", err)
	}
	return out.Bytes(), nil
}
