package conduit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// readyChild returns a conversation's child once it has started, starting one if need be.
func (r *Router) readyChild(ctx context.Context, id int64) (*claude.Child, claude.Info, error) {
	for {
		var ch *child
		err := r.call(id, func(c *conversation) error {
			c.refresh()
			if c.child == nil {
				l, err := c.wantedLaunch(nil)
				if err != nil {
					return err
				}
				if err := c.startChild(l); err != nil {
					return err
				}
			}
			if !c.child.stopping {
				ch, c.child.wanted, c.child.idleSince = c.child, true, time.Now()
			}
			return nil
		})
		if err != nil {
			return nil, claude.Info{}, err
		}
		if ch != nil {
			info, err := ch.Info(ctx)
			if !errors.Is(err, claude.ErrExited) {
				return ch.Child, info, err
			}
		}
		if !Sleep(ctx, 200*time.Millisecond) {
			return nil, claude.Info{}, errors.New("the Claude Code process did not start: run `conduit doctor`")
		}
	}
}

// chooseModel serves both /model and its buttons.
func (r *Router) chooseModel(ctx context.Context, a *Action) error {
	_, info, err := r.readyChild(ctx, a.Conversation.ID)
	if err != nil {
		return err
	}
	if a.Args == "" {
		current := r.Model(a.Conversation)
		m := Message{Text: "**Model**: " + md.Text(current) + "\n"}
		var buttons []store.Button
		for _, model := range info.Models {
			m.Text += "\n- " + md.Bold(model.Name) + ": " + md.Text(model.Description)
			buttons = append(buttons, Button(Ticked(model.Name, model.Value == current), "model", model.Value))
		}
		m.Buttons = slices.Collect(slices.Chunk(buttons, 2))
		a.Say(m)
		return nil
	}
	choice := a.Args
	for _, model := range info.Models {
		if strings.EqualFold(choice, model.Value) || strings.EqualFold(choice, model.Name) {
			choice = model.Value
		}
	}
	set := func(process *claude.Child) error { return process.SetModel(ctx, choice) }
	if err := r.choose(ctx, a, set, "The model is now "+md.Bold(choice)+".", func(c *store.Conversation) { c.Model = choice }); err != nil {
		return fmt.Errorf("the model was not changed: %w", err)
	}
	r.post(a.Conversation.ID, func(c *conversation) {
		if c.child != nil {
			c.child.model = "" // until it reports the new one
		}
	})
	return nil
}

type modeChoice struct{ mode, meaning string }

func (r *Router) modes(c store.Conversation, info claude.Info) []modeChoice {
	modes := []modeChoice{
		{claude.ModeDefault, "asks before edits and commands"},
		{claude.ModeAcceptEdits, "edits its folder unasked"},
		{claude.ModePlan, "only reads, then proposes a plan"},
	}
	model := r.Model(c)
	if slices.ContainsFunc(info.Models, func(m claude.Model) bool { return m.SupportsAuto && (m.Value == model || m.Resolved == model) }) {
		modes = append(modes, modeChoice{claude.ModeAuto, "Claude Code's own check decides what needs asking"})
	}
	if r.Config.Claude.Mode == claude.ModeBypass {
		modes = append(modes, modeChoice{claude.ModeBypass, "runs everything unasked"})
	}
	return modes
}

// chooseMode serves both /mode and its buttons.
func (r *Router) chooseMode(ctx context.Context, a *Action) error {
	_, info, err := r.readyChild(ctx, a.Conversation.ID)
	if err != nil {
		return err
	}
	typed := strings.ToLower(strings.NewReplacer(" ", "", "-", "", "_", "").Replace(a.Args))
	current := r.Mode(a.Conversation)
	menu := Message{Text: "**Mode**: " + current + "\n"}
	var buttons []store.Button
	for _, choice := range r.modes(a.Conversation, info) {
		if typed == strings.ToLower(choice.mode) {
			set := func(process *claude.Child) error { return process.SetMode(ctx, choice.mode) }
			said := "The mode is now **" + choice.mode + "**: " + choice.meaning + "."
			if err := r.choose(ctx, a, set, said, func(c *store.Conversation) { c.Mode = choice.mode }); err != nil {
				return fmt.Errorf("the mode was not changed: %w", err)
			}
			return nil
		}
		menu.Text += "\n- **" + choice.mode + "**: " + choice.meaning
		buttons = append(buttons, Button(Ticked(choice.mode, choice.mode == current), "mode", choice.mode))
	}
	if strings.HasPrefix(typed, "bypass") {
		return errors.New("bypassing permissions can only be turned on in config.toml, with `claude.mode`")
	}
	if typed != "" {
		menu.Text = "There is no mode " + md.Code(md.Line(a.Args, 40)) + " here.\n\n" + menu.Text
	}
	menu.Buttons = slices.Collect(slices.Chunk(buttons, 2))
	a.Say(menu)
	return nil
}

// choose has the conversation's child take up a choice, and then saves it. If that child is
// replaced meanwhile, as by /clear, the next has started without the choice, and is told too.
func (r *Router) choose(ctx context.Context, a *Action, set func(*claude.Child) error, said string, change func(*store.Conversation)) error {
	for {
		process, _, err := r.readyChild(ctx, a.Conversation.ID)
		if err == nil {
			err = set(process)
		}
		if err == nil {
			err = r.call(a.Conversation.ID, func(c *conversation) error {
				if c.child == nil || c.child.Child != process {
					return claude.ErrExited
				}
				c.reload()
				return r.saveChoice(a, said, change)
			})
		}
		if !errors.Is(err, claude.ErrExited) {
			return err
		}
	}
}

func (r *Router) saveChoice(a *Action, said string, change func(*store.Conversation)) error {
	a.Revise(Message{Text: said})
	return a.Update(func(tx *store.Tx) error {
		_, err := r.ChangeConversation(tx, a.Conversation.ID, change)
		return err
	})
}

// Ticked marks the current choice among buttons.
func Ticked(label string, current bool) string {
	if current {
		return "✓ " + label
	}
	return label
}
