package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/features/checkpoints"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/approval"
	"conduit/hooks/rules"
)

type rulesCommand struct {
	List   rulesList   `cmd:"" default:"withargs" help:"List the saved rules."`
	Add    rulesAdd    `cmd:"" help:"Save a rule, such as 'Bash(make *)'."`
	Remove rulesRemove `cmd:"" help:"Remove a rule."`
	Preset rulesPreset `cmd:"" help:"Choose a preset, which is a ready-made set of rules, or list them."`
	Check  rulesCheck  `cmd:"" help:"Judge a shell command as if run in this folder."`
	Log    rulesLog    `cmd:"" help:"Show the latest decisions, and who or what made each."`
}

const (
	rulesOrigin  = "the command line"
	rulesChanged = "/rules/changed" // The new rules may answer the cards that wait.
)

func newRuleStore(m *cli.Machine, settings config.Config) *approval.RuleStore {
	return approval.NewRuleStore(m.Paths.Home, m.Protected(settings))
}

type rulesList struct {
	JSON bool `help:"Print JSON."`
}

func (c rulesList) Run(m *cli.Machine) error {
	return m.WithStore(func(db *store.DB) error {
		saved, err := db.Rules()
		switch {
		case err != nil:
			return err
		case c.JSON:
			return cli.PrintList(m, saved)
		case len(saved) == 0:
			fmt.Fprintln(m.Out, "There are no rules. `conduit rules preset cautious` starts you with a ready-made set.")
			return nil
		}
		out := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(out, "ID\tEFFECT\tRULE\tAPPLIES\tSAVED FROM")
		for _, rule := range saved {
			fmt.Fprintf(out, "%d\t%s\t%s\t%s\t%s\n", rule.ID, rule.Effect, md.Visible(rule.Text), m.Cell(approval.Reach(rule)), rule.Origin)
		}
		return out.Flush()
	})
}

type rulesAdd struct {
	Deny bool   `help:"Refuse what it matches. Deny always wins."`
	Here bool   `help:"Apply it only to conversations in the current folder."`
	Rule string `arg:"" help:"Such as 'Bash(git *)', 'Edit(*.py)' or 'WebFetch(domain:go.dev)'."`
}

func (c rulesAdd) Run(ctx context.Context, m *cli.Machine) (err error) {
	rule := store.Rule{Effect: store.Allow, Text: c.Rule, Origin: rulesOrigin}
	if c.Deny {
		rule.Effect = store.Deny
	}
	if c.Here {
		if rule.Scope, err = os.Getwd(); err != nil {
			return err
		}
	}
	return m.Change(ctx, rulesChanged, func(tx *store.Tx) (string, error) {
		err := approval.AddRule(tx, &rule)
		return fmt.Sprintf("Rule %d: %s %s %s.", rule.ID, rule.Effect, rule.Text, approval.Reach(rule)), err
	})
}

type rulesRemove struct {
	Rule string `arg:"" help:"Its id in the list, or its text."`
}

func (c rulesRemove) Run(ctx context.Context, m *cli.Machine) error {
	return m.Change(ctx, rulesChanged, func(tx *store.Tx) (string, error) {
		saved, err := tx.Rules()
		if err != nil {
			return "", err
		}
		wanted := strings.TrimSpace(c.Rule)
		if parsed, err := rules.Parse(wanted); err == nil {
			wanted = parsed.String()
		}
		saved = slices.DeleteFunc(saved, func(rule store.Rule) bool {
			return strconv.FormatInt(rule.ID, 10) != strings.TrimSpace(c.Rule) && rule.Text != wanted && rule.Text != c.Rule
		})
		if len(saved) == 0 {
			return "", fmt.Errorf("there is no rule %q: give an id from `conduit rules list`", c.Rule)
		}
		if len(saved) > 1 {
			return "", fmt.Errorf("%s match %q: give an id from `conduit rules list`", md.Count(len(saved), "rule"), c.Rule)
		}
		rule, err := tx.RemoveRule(saved[0].ID)
		return fmt.Sprintf("Removed: %s %s %s.", rule.Effect, rule.Text, approval.Reach(rule)), err
	})
}

type rulesPreset struct {
	Name string `arg:"" optional:"" help:"cautious, standard, permissive or none."`
	JSON bool   `help:"List them as JSON."`
}

func (c rulesPreset) Run(ctx context.Context, m *cli.Machine) error {
	switch {
	case c.Name == "":
		return m.WithStore(func(db *store.DB) error { return c.list(m, db) })
	case c.JSON:
		return errors.New("--json is for the list of presets, and takes no name")
	}
	return m.Change(ctx, rulesChanged, func(tx *store.Tx) (string, error) {
		said := "No preset applies."
		if preset, err := rules.ParsePreset(c.Name); err == nil {
			said = fmt.Sprintf("The preset is %s. %s", preset, preset.Describe())
		}
		return said, approval.SetPreset(tx, c.Name, rulesOrigin)
	})
}

func (c rulesPreset) list(m *cli.Machine, db *store.DB) error {
	saved, err := db.Rules()
	if err != nil {
		return err
	}
	choices := approval.PresetChoices(saved)
	if c.JSON {
		return cli.PrintList(m, choices)
	}
	for _, choice := range choices {
		mark := " "
		if choice.Chosen {
			mark = "*"
		}
		fmt.Fprintf(m.Out, "%s %-11s %s\n", mark, choice.Name, choice.Description)
	}
	return nil
}

type rulesCheck struct {
	Allow   []string `sep:"none" placeholder:"RULE" help:"An allow rule to try, besides the saved ones."`
	Deny    []string `sep:"none" placeholder:"RULE" help:"A deny rule to try, besides the saved ones."`
	JSON    bool     `help:"Print JSON."`
	Command []string `arg:"" help:"The command, after --. Quote it to keep your shell out of it."`
}

func (c rulesCheck) Run(m *cli.Machine) error {
	settings, err1 := m.LoadSettings()
	folder, err2 := os.Getwd()
	input, err3 := json.Marshal(map[string]string{"command": strings.Join(c.Command, " ")})
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	var extra []store.Rule
	for _, text := range c.Allow {
		extra = append(extra, store.Rule{Effect: store.Allow, Text: text})
	}
	for _, text := range c.Deny {
		extra = append(extra, store.Rule{Effect: store.Deny, Text: text})
	}
	env := settings.ChildEnv(os.Environ())
	sandboxes := m.Sandboxes(settings, env)
	noSandbox := sandboxes.Check(folder, settings.Claude.Mode)
	cover := func(int64, string) (bool, func() []string) {
		return checkpoints.Foresee(settings.Checkpoints, m.Paths, env, folder)
	}
	ruleStore := newRuleStore(m, settings).WithSandboxes(sandboxes, cover)
	return m.WithStore(func(db *store.DB) error {
		q := store.Request{Call: store.ToolCall{Tool: "Bash", Input: input, Folder: folder, HasSandbox: noSandbox == nil}}
		verdict, err := ruleStore.Evaluator(db.Reader, extra...).Verdict(q)
		if err != nil {
			return err
		}
		if c.JSON {
			steps := []map[string]string{}
			for _, step := range verdict.Steps {
				steps = append(steps, map[string]string{"command": step.Text, "action": step.Action.String(), "reason": step.Reason})
			}
			return m.PrintJSON(map[string]any{"action": verdict.Action.String(), "reason": verdict.Reason, "runs": sideName(verdict), "steps": steps})
		}
		fmt.Fprintf(m.Out, "%s  %s\n", verdict.Action, m.Cell(verdict.Reason))
		for i, step := range verdict.Steps {
			fmt.Fprintf(m.Out, "  %d. %-5s  %s\n            %s\n", i+1, step.Action, m.Cell(step.Text), m.Cell(step.Reason))
		}
		if verdict.Action != rules.Deny {
			fmt.Fprintln(m.Out, whereItRuns(verdict, noSandbox))
		}
		return nil
	})
}

// sideName is where the command would run, once allowed.
func sideName(verdict rules.Verdict) string {
	switch {
	case verdict.Action == rules.Deny:
		return "nowhere"
	case verdict.Action == rules.Allow && verdict.Side == rules.Inside:
		return "in the sandbox"
	}
	return "with full rights"
}

func whereItRuns(verdict rules.Verdict, noSandbox error) string {
	where := "It would run " + sideName(verdict) + "."
	if verdict.Action == rules.Ask {
		where = "If you allowed it, it would run " + sideName(verdict) + "."
	}
	if noSandbox != nil {
		where += " There is no sandbox, because " + md.Visible(noSandbox.Error()) + "."
	}
	return where
}

type rulesLog struct {
	Count int  `short:"n" default:"50" help:"How many to show."`
	JSON  bool `help:"Print JSON."`
}

func (c rulesLog) Run(m *cli.Machine) error {
	return m.WithStore(func(db *store.DB) error {
		decisions, err := db.Decisions(c.Count)
		if err != nil {
			return err
		}
		if c.JSON {
			return cli.PrintList(m, decisions)
		}
		if len(decisions) == 0 {
			fmt.Fprintln(m.Out, "Nothing has been decided yet.")
			return nil
		}
		out := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(out, "TIME\tWHERE\tOUTCOME\tBY\tCALL")
		for _, d := range decisions {
			fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", d.At.Format("2006-01-02 15:04:05"), m.Cell(d.Source), d.Outcome, m.Cell(d.By), m.Cell(d.Tool+" "+d.Summary))
		}
		return out.Flush()
	})
}
