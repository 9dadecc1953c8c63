package memory

import (
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/lazy"
)

// access asks wherever nobody is watching, or somebody other than the owner may be steering
// Claude. There it is still free to save what the owner has just written.
func access(c conduit.Caller, wanted change) conduit.Access {
	switch {
	case c.Job != "":
		return conduit.AlwaysAsks
	case !c.HasMaterial && !c.MayHoldMaterial:
		return conduit.Free
	case wanted.forgot.ID == 0 && isWholeSentences(wanted.saved.Text, c.Words):
		return conduit.Free
	}
	return conduit.AlwaysAsks
}

// isWholeSentences says whether a fact is one of a message's sentences, or several in a row.
func isWholeSentences(fact, message string) bool {
	join := func(text string) string { return "\n" + strings.Join(splitSentences(text), "\n") + "\n" }
	return len(splitSentences(fact)) > 0 && strings.Contains(join(message), join(fact))
}

// leadIn matches what a sentence may start with that is no part of what it says.
var leadIn = lazy.Regexp(`^([-*•] )?((please,? )?remember( that| this)?[:,]? )?`)

// splitSentences splits text, and takes out what differs between two copies of one sentence: case,
// spacing, the shape of quotes, a lead-in and the closing mark. A question keeps its mark.
func splitSentences(text string) (found []string) {
	tidy := strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`, "。", "\n", "！", "\n", "।", "\n", "？", "?\n")
	var words []string
	flush := func() {
		if sentence := strings.TrimRight(strings.Join(words, " "), ".! "); sentence != "" {
			found = append(found, sentence[len(leadIn().FindString(sentence)):])
		}
		words = words[:0]
	}
	for line := range strings.Lines(tidy.Replace(strings.ToLower(text))) {
		for word := range strings.FieldsSeq(line) {
			words = append(words, word)
			if endsSentence(word) {
				flush()
			}
		}
		flush()
	}
	return found
}

// abbreviation matches an initial, letters with stops between them, and the commonest short forms.
var abbreviation = lazy.Regexp(`^\(?(\pL|(\pL\.)+\pL|mrs?|ms|dr|prof|st|vs|no|nr|ca|approx)\.$`)

func endsSentence(word string) bool {
	word = strings.TrimSuffix(word, ")")
	isClosed := slices.ContainsFunc([]string{".", "!", "?"}, func(mark string) bool { return strings.HasSuffix(word, mark) })
	return isClosed && !strings.HasSuffix(word, "..") && !abbreviation().MatchString(word)
}
