package claude

// Room is how many tokens the context can hold, and whether Claude Code compacts it at that point.
func (use ContextUse) Room() (tokens int, compacts bool) {
	tokens = use.Max
	for _, category := range use.Categories {
		if category.Kind == "buffer" {
			tokens -= category.Tokens
		}
	}
	return tokens, tokens < use.Max
}
