package telegramtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const maxUpload = 50 << 20

// request is a call's arguments, whichever way they were encoded.
type request struct {
	params  map[string]string
	uploads map[string]File
	gone    <-chan struct{} // closed when the client hangs up
	call    *Call
	excused map[*Fault]bool // faults that skipped this call; a waiting poll meets them again
}

// readRequest returns a usable request even with an error, for the log.
func readRequest(hr *http.Request) (*request, error) {
	r := &request{
		params:  map[string]string{},
		uploads: map[string]File{},
		gone:    hr.Context().Done(),
		excused: map[*Fault]bool{},
	}
	// Reading to the end is also what lets net/http notice a client leaving.
	body, err := io.ReadAll(hr.Body)
	if err != nil {
		return r, errReset
	}
	if len(body) > maxUpload {
		return r, &Error{Code: http.StatusRequestEntityTooLarge, Description: "Request Entity Too Large"}
	}
	kind, attributes, _ := mime.ParseMediaType(hr.Header.Get("Content-Type"))
	switch kind {
	case "application/json":
		err = r.readJSON(body)
	case "application/x-www-form-urlencoded":
		err = r.readForm(string(body))
	case "multipart/form-data":
		err = r.readMultipart(multipart.NewReader(bytes.NewReader(body), attributes["boundary"]))
	}
	if err := errors.Join(err, r.readForm(hr.URL.RawQuery)); err != nil {
		return r, badRequest("can't parse the request: " + err.Error())
	}
	return r, nil
}

func (r *request) readJSON(body []byte) error {
	if len(body) == 0 {
		return nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return err
	}
	for name, raw := range fields {
		value := string(raw)
		if raw[0] == '"' {
			if err := json.Unmarshal(raw, &value); err != nil {
				return err
			}
		}
		r.params[name] = value
	}
	return nil
}

func (r *request) readForm(encoded string) error {
	values, err := url.ParseQuery(encoded)
	for name := range values {
		r.params[name] = values.Get(name)
	}
	return err
}

func (r *request) readMultipart(parts *multipart.Reader) error {
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a truncated body
			return nil
		}
		if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		if name := part.FileName(); name != "" {
			r.uploads[part.FormName()] = File{Name: name, Data: data}
		} else {
			r.params[part.FormName()] = string(data)
		}
	}
}

// number is 0 for a parameter that is absent or no number, as in Telegram.
func (r *request) number(name string) int64 {
	n, _ := strconv.ParseInt(r.params[name], 10, 64)
	return n
}

func (r *request) flag(name string) bool {
	value := strings.ToLower(r.params[name])
	return value == "true" || value == "yes" || value == "1"
}

// object decodes a JSON parameter, if it is present.
func (r *request) object(name string, into any) error {
	if value := r.params[name]; value != "" && json.Unmarshal([]byte(value), into) != nil {
		return badRequest("can't parse " + strings.ReplaceAll(name, "_", " ") + " JSON object")
	}
	return nil
}
