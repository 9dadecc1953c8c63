package form

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxText is the most characters that a text field takes.
const MaxText = 4000

// Answer holds the values of fields, by id.
type Answer = map[string][]string

// With is a copy of an answer in which a field has been given a value. An option that was chosen
// already is taken out instead, and any button that was pressed before is forgotten.
func (f Form) With(answer Answer, field Field, value string) Answer {
	changed := Answer{}
	for _, other := range f.Fields {
		values := slices.Clone(answer[other.ID])
		if other.Kind == Button {
			values = nil
		}
		switch at := slices.Index(values, value); {
		case other.ID != field.ID:
		case at >= 0 && field.Kind != Text:
			values = slices.Delete(values, at, at+1)
		case field.Kind == Checkbox:
			values = append(values, value)
		default:
			values = []string{value}
		}
		if len(values) > 0 {
			changed[other.ID] = values
		}
	}
	return changed
}

// Check accepts only declared fields and options. It returns the answer with options in
// their declared order, text trimmed, and empty fields left out.
func (f Form) Check(given Answer) (Answer, error) {
	for id := range given {
		if !slices.ContainsFunc(f.Fields, func(field Field) bool { return field.ID == id }) {
			return nil, errors.New("the answer has a field that the form does not")
		}
	}
	answer, buttons := Answer{}, 0
	for _, field := range f.Fields {
		values, err := field.check(given[field.ID])
		if err != nil {
			return nil, err
		}
		if len(values) == 0 {
			continue
		}
		answer[field.ID] = values
		if field.Kind == Button {
			buttons++
		}
	}
	switch {
	case len(answer) == 0:
		return nil, errors.New("choose or write something first")
	case buttons > 1:
		return nil, errors.New("only one button can be pressed")
	}
	return answer, nil
}

func (f Field) check(values []string) ([]string, error) {
	if len(values) > 1 && f.Kind != Checkbox {
		return nil, fmt.Errorf("the field %s takes one value", f.ID)
	}
	if f.Kind == Text {
		text := strings.TrimSpace(strings.ReplaceAll(strings.Join(values, ""), "\r\n", "\n"))
		if utf8.RuneCountInString(text) > MaxText {
			return nil, fmt.Errorf("that text is over %d characters: shorten it, or send it as a message", MaxText)
		}
		if text == "" {
			return nil, nil
		}
		return []string{text}, nil
	}
	for _, value := range values {
		if !slices.Contains(f.Options, value) {
			return nil, fmt.Errorf("the field %s has no such option", f.ID)
		}
	}
	return slices.DeleteFunc(slices.Clone(f.Options), func(option string) bool { return !slices.Contains(values, option) }), nil
}
