package claude

import "context"

// Effort is how hard a child's model thinks, and how hard it could.
type Effort struct {
	// Level is what its requests carry. A variable or an organisation's limit can overrule what was chosen.
	Level  string
	Levels []string // empty if the model has none
}

func (e *Effort) ask(ctx context.Context, c *Child) error {
	var settings struct {
		Applied struct {
			Model  string `json:"model"`
			Effort string `json:"effort"`
		} `json:"applied"`
	}
	if err := c.call(ctx, object{"subtype": "get_settings"}, &settings); err != nil {
		return err
	}
	var offered struct {
		Models []struct {
			Model
			Levels []string `json:"supportedEffortLevels"`
		} `json:"models"`
	}
	if err := c.call(ctx, object{"subtype": "list_models"}, &offered); err != nil {
		return err
	}
	e.Level = settings.Applied.Effort
	if e.Level != "" { // A model that was given by its full name need not be in the list.
		e.Levels = []string{"low", "medium", "high", "xhigh", "max"}
	}
	for _, model := range offered.Models {
		if model.Resolved == settings.Applied.Model {
			e.Levels = model.Levels
		}
	}
	return nil
}

// SetEffort switches the effort. An empty Level gives the model's own default, even where the
// owner's settings would give a new child another.
type SetEffort struct{ Level string }

// ask changes one key of the settings that the child was started with. The rest stay, the sandbox among them.
func (s SetEffort) ask(ctx context.Context, c *Child) error {
	var level any // Null removes the key.
	if s.Level != "" {
		level = s.Level
	}
	return c.call(ctx, object{"subtype": "apply_flag_settings", "settings": object{"effortLevel": level}}, nil)
}
