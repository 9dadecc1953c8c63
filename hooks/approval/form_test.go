package approval

import (
	"encoding/json"
	"strings"
	"testing"

	"conduit/conduit/claude"
)

func TestTypedWordsBecomeWhatAServersFieldTakes(t *testing.T) {
	const sizes = `{"type": "array", "maxItems": 2, "items": {"anyOf": [{"const": "s", "title": "Small"}, {"const": "m"}, {"const": "l"}]}}`
	for _, c := range []struct{ field, words, want string }{
		{`{"type": "string"}`, ` say "hi" `, `"say \"hi\""`},
		{`{"type": "string", "maxLength": 2}`, "äöü", "at most 2"},
		{`{"type": "string", "format": "email"}`, "Me <me@shop.invalid>", "an email address"},
		{`{"type": "string", "format": "date"}`, "2030-02-30", "a date"},
		{`{"type": "string", "enum": ["a", "b"], "enumNames": ["One", "Two"]}`, "two", `"b"`},
		{`{"type": "string", "oneOf": [{"const": "a", "title": "One"}]}`, "three", "only its options"},
		{`{"type": "boolean"}`, "YES", "true"},
		{`{"type": "number", "minimum": -2}`, "−1.5", "-1.5"},
		{`{"type": "number"}`, "NaN", "a number"},
		{`{"type": "integer"}`, "1.5", "whole"},
		{sizes, "L, small", `["s","l"]`},
		{sizes, "s,m,l", "at most 2"},
	} {
		fields, err := readForm(claude.Elicitation{Schema: json.RawMessage(`{"properties": {"f": ` + c.field + `}}`)})
		if err != nil {
			t.Fatal(err)
		}
		value, err := fields[0].parse(c.words)
		if err == nil && string(value) != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in %s gave %s and %v, not %s", c.words, c.field, value, err, c.want)
		}
	}
}
