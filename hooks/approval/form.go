package approval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"conduit/conduit/claude"
)

// This file reads the form in an MCP server's question, and what the owner types into it.

// formField is a property of the flat JSON schema that MCP allows.
type formField struct {
	Name       string `json:"-"`
	IsRequired bool   `json:"-"`

	Type        string          `json:"type"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Default     json.RawMessage `json:"default"`
	Format      string          `json:"format"`
	Minimum     *float64        `json:"minimum"`
	Maximum     *float64        `json:"maximum"`
	MinLength   int             `json:"minLength"`
	MaxLength   int             `json:"maxLength"`
	MinItems    int             `json:"minItems"`
	MaxItems    int             `json:"maxItems"`
	Items       enumeration     `json:"items"`
	enumeration
}

// enumeration is any of the ways in which a schema lists its values.
type enumeration struct {
	Values []json.RawMessage `json:"enum"`
	Names  []string          `json:"enumNames"`
	OneOf  []formChoice      `json:"oneOf"`
	AnyOf  []formChoice      `json:"anyOf"`
}

type formChoice struct {
	Value json.RawMessage `json:"const"`
	Label string          `json:"title"`
}

// readForm lists a question's fields in the server's order.
func readForm(e claude.Elicitation) (fields []formField, _ error) {
	var schema struct {
		Properties map[string]formField `json:"properties"`
		Required   []string             `json:"required"`
	}
	if len(e.Schema) > 0 {
		if err := json.Unmarshal(e.Schema, &schema); err != nil {
			return nil, fmt.Errorf("read the server's form: %w", err)
		}
	}
	if len(schema.Properties) > mostFields {
		return nil, fmt.Errorf("a server's form takes at most %d fields", mostFields)
	}
	for _, name := range slices.Concat(e.Order, slices.Sorted(maps.Keys(schema.Properties))) {
		if field, ok := schema.Properties[name]; ok {
			field.Name, field.IsRequired = name, slices.Contains(schema.Required, name)
			fields = append(fields, field)
			delete(schema.Properties, name)
		}
	}
	return fields, nil
}

func (f formField) label() string { return cmp.Or(f.Title, f.Name) }

func (f formField) takesSeveral() bool { return f.Type == "array" }

// choices is empty for a field that is typed.
func (f formField) choices() []formChoice {
	if f.Type == "boolean" {
		return []formChoice{{json.RawMessage("true"), "Yes"}, {json.RawMessage("false"), "No"}}
	}
	list := f.enumeration
	if f.takesSeveral() {
		list = f.Items
	}
	choices := slices.Concat(list.OneOf, list.AnyOf)
	for i, value := range list.Values {
		choices = append(choices, formChoice{Value: value})
		if i < len(list.Names) {
			choices[len(choices)-1].Label = list.Names[i]
		}
	}
	for i, choice := range choices {
		choices[i].Label = cmp.Or(choice.Label, valueText(choice.Value))
	}
	return choices
}

// valueText is a string without its quotes, and any other value as it is written.
func valueText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// describe puts a value of the field in the words of its buttons.
func (f formField) describe(value json.RawMessage) string {
	var values []json.RawMessage
	if json.Unmarshal(value, &values) != nil {
		values = []json.RawMessage{value}
	}
	choices := f.choices()
	var words []string
	for _, value := range values {
		text := valueText(value)
		if i := slices.IndexFunc(choices, func(c formChoice) bool { return valueText(c.Value) == text }); i >= 0 {
			text = choices[i].Label
		}
		words = append(words, text)
	}
	return cmp.Or(strings.Join(words, ", "), "nothing")
}

// parse makes a value of typed words. Its error tells the owner what to type instead.
func (f formField) parse(words string) (json.RawMessage, error) {
	words = strings.TrimSpace(words)
	switch {
	case f.takesSeveral():
		var picked []int
		for word := range strings.SplitSeq(words, ",") {
			i, err := f.findChoice(strings.TrimSpace(word))
			if err != nil {
				return nil, err
			}
			picked = append(picked, i)
		}
		return f.several(picked)
	case len(f.choices()) > 0:
		i, err := f.findChoice(words)
		if err != nil {
			return nil, err
		}
		return f.choices()[i].Value, nil
	case f.Type == "number", f.Type == "integer":
		return f.parseNumber(words)
	}
	if err := f.checkText(words); err != nil {
		return nil, err
	}
	return json.Marshal(words)
}

func (f formField) findChoice(words string) (int, error) {
	i := slices.IndexFunc(f.choices(), func(c formChoice) bool {
		return strings.EqualFold(c.Label, words) || strings.EqualFold(valueText(c.Value), words)
	})
	if i < 0 {
		return 0, errors.New("this question takes only its options: tap one")
	}
	return i, nil
}

// several makes a value of the choices at some indexes.
func (f formField) several(picked []int) (json.RawMessage, error) {
	values := []json.RawMessage{}
	for i, choice := range f.choices() {
		if slices.Contains(picked, i) {
			values = append(values, choice.Value)
		}
	}
	switch {
	case len(values) < f.MinItems:
		return nil, fmt.Errorf("choose at least %d", f.MinItems)
	case f.MaxItems > 0 && len(values) > f.MaxItems:
		return nil, fmt.Errorf("choose at most %d", f.MaxItems)
	}
	return json.Marshal(values)
}

func (f formField) parseNumber(words string) (json.RawMessage, error) {
	n, err := strconv.ParseFloat(strings.Replace(words, "−", "-", 1), 64)
	switch {
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0):
		return nil, errors.New("this question takes a number, such as 12")
	case f.Type == "integer" && n != math.Trunc(n):
		return nil, errors.New("this question takes a whole number")
	case f.Minimum != nil && n < *f.Minimum:
		return nil, fmt.Errorf("the number must be at least %v", *f.Minimum)
	case f.Maximum != nil && n > *f.Maximum:
		return nil, fmt.Errorf("the number must be at most %v", *f.Maximum)
	}
	return json.Marshal(n)
}

func (f formField) checkText(words string) error {
	switch length := utf8.RuneCountInString(words); {
	case length < f.MinLength:
		return fmt.Errorf("the answer needs at least %d characters", f.MinLength)
	case f.MaxLength > 0 && length > f.MaxLength:
		return fmt.Errorf("the answer takes at most %d characters", f.MaxLength)
	case !f.hasFormat(words):
		return fmt.Errorf("this question takes %s", f.wanted())
	}
	return nil
}

func (f formField) hasFormat(words string) bool {
	switch f.Format {
	case "email":
		address, err := mail.ParseAddress(words)
		return err == nil && address.Address == words
	case "uri":
		address, err := url.Parse(words)
		return err == nil && address.IsAbs()
	case "date":
		_, err := time.Parse(time.DateOnly, words)
		return err == nil
	case "date-time":
		_, err := time.Parse(time.RFC3339, words)
		return err == nil
	}
	return true
}

// wanted names what is typed into the field.
func (f formField) wanted() string {
	return cmp.Or(map[string]string{
		"number": "a number", "integer": "a whole number", "email": "an email address", "uri": "a full address, with its https://",
		"date": "a date, such as 2030-12-31", "date-time": "a date and time, such as 2030-12-31T09:00:00Z",
	}[cmp.Or(f.Format, f.Type)], "your answer")
}
