package form

import "testing"

func TestADraftShowsNoTagOutsideCode(t *testing.T) {
	for draft, want := range map[string]string{
		`a <action id="x">Go</action> b`:                   "a  b",
		`a <action id="x">Go</action><action id="y" ty`:    "a ",
		"a <action id=\"x\" type=\"select\">\n- one\n- tw": "a ",
		"write `<action id=\"x\">` so":                     "write `<action id=\"x\">` so",
		`<action name="struts">a</action> b`:               `<action name="struts">a</action> b`,
	} {
		if got := HideInDraft(draft); got != want {
			t.Errorf("%q shows as %q", draft, got)
		}
	}
}
