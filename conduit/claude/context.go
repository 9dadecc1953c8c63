package claude

import "context"

// ContextUse is how full the context window is.
type ContextUse struct {
	Used       int `json:"totalTokens"`
	Max        int `json:"maxTokens"`
	Categories []struct {
		Name   string `json:"name"`
		Tokens int    `json:"tokens"`
		Kind   string `json:"kind"`
	} `json:"categories"`
}

// ask takes the summary, since the full report costs about 25 API calls.
func (use *ContextUse) ask(ctx context.Context, c *Child) error {
	return c.call(ctx, object{"subtype": "get_context_usage", "detail": "summary"}, use)
}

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
