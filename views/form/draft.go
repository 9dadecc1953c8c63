package form

// HideInDraft takes the fields out of a reply that is still being written, with a last one that is not closed yet.
func HideInDraft(markdown string) string {
	text := Parse(markdown).Replace(func(int, Field) string { return "" })
	tags := tagStart().FindAllStringIndex(text, -1)
	if tags == nil {
		return text
	}
	last := tags[len(tags)-1][0]
	if len(text)-last > maxTag+maxBody || closingTag().MatchString(text[last:]) || findCode(text).holds(last) {
		return text
	}
	return text[:last]
}
