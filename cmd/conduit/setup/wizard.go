// Package setup has the commands that get Conduit running and keep it so: setup, service and
// doctor. They share the checks of what a daemon needs in order to start.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/approval"
	"conduit/hooks/rules"
)

// Command is `conduit setup`.
type Command struct {
	IfNeeded bool `xor:"mode" help:"Do nothing if Conduit is set up already."`
	Pair     bool `xor:"mode" help:"Only show a pairing link, forgetting any paired owner."`
}

const setupVar = "setup"

// setupChoices keeps set-up from asking again what its owner has answered.
type setupChoices struct {
	Finished bool `json:"finished"`
	NoBot    bool `json:"no_bot"`
}

// starterInstructions begins instructions.md. The whole file goes to Claude, so it is worded
// for both Claude and the owner.
const starterInstructions = "<!-- Claude is given this file in every conversation. The owner may write a persona and standing orders below. -->\n"

// wizard is one run of set-up.
type wizard struct {
	*cli.Machine
	settings config.Config
	db       *store.DB
	person   *cli.Questioner // nil with no terminal
	before   setupChoices
}

// Run asks its questions only on a terminal. Elsewhere it says what is left to do.
func (c Command) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	return m.WithStore(func(db *store.DB) error {
		w := &wizard{Machine: m, settings: settings, db: db, person: cli.NewQuestioner(os.Stdin, os.Stdout)}
		if err := db.Var(setupVar, &w.before); err != nil {
			return err
		}
		switch {
		case c.Pair:
			return w.pairAnew(ctx)
		case c.IfNeeded && !w.needed():
			return nil
		}
		return w.run(ctx, c.IfNeeded)
	})
}

// needed says whether set-up has a question left to ask. An unpaired bot, or a Claude Code that
// has gone since set-up, does not count: `conduit serve` explains those itself.
func (w *wizard) needed() bool {
	if w.settings.Telegram.Token == "" {
		return !w.before.NoBot
	}
	_, err := w.view().claude()
	return err != nil && !w.before.Finished
}

func (w *wizard) view() daemonView {
	return daemonView{parseEnvironment(os.Environ()), w.Paths, w.settings}
}

func (w *wizard) say(format string, args ...any) {
	fmt.Fprintln(w.Out, md.Visible(fmt.Sprintf(format, args...)))
}

// complain prints an error as the sentence that it is.
func (w *wizard) complain(err error) {
	text := err.Error()
	w.say("%s%s.", strings.ToUpper(text[:1]), text[1:])
}

func (w *wizard) run(ctx context.Context, servesNext bool) error {
	if w.person != nil {
		defer w.person.Close()
		w.say("Setting up Conduit. Ctrl-C stops, and `conduit setup` starts again.\n")
	}
	if err := w.findClaude(ctx); err != nil {
		return err
	}
	if err := w.view().findGit(ctx); err != nil && ctx.Err() == nil {
		w.complain(err)
	}
	suggested := rules.Standard
	if err := w.view().trySandbox(w.Machine); err != nil {
		suggested = rules.Cautious
		w.complain(err)
	}
	bot, err := w.chooseBot(ctx)
	if err != nil {
		return err
	}
	preset, err := w.choosePreset(ctx, suggested)
	if err != nil {
		return err
	}
	transcriber, err := w.chooseTranscriber(ctx, bot)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return cli.ErrInterrupted
	}
	// Nothing is saved before the last answer, so that a set-up cut short still counts as needed.
	if err := w.save(bot.token, preset); err != nil {
		return err
	}
	if err := w.saveTranscriber(transcriber); err != nil {
		return err
	}
	w.say("\nYour settings are in %s.\nInstructions for Claude to follow in every conversation go in %s.", w.Paths.Config(), w.Paths.Instructions())
	if err := w.showHowToReach(bot); err != nil {
		return err
	}
	switch {
	case servesNext:
		w.say("")
	case w.DaemonRuns(ctx):
		w.say("\nConduit is running, and uses the new settings from its next restart: run `conduit service restart`.")
	default:
		w.say("\nNext, start Conduit: `conduit service install` keeps it running, and `conduit serve` runs it here.")
	}
	return nil
}

// choosePreset gives "" if there is nobody to ask.
func (w *wizard) choosePreset(ctx context.Context, suggested rules.Preset) (string, error) {
	saved, err := w.db.Rules()
	if err != nil {
		return "", err
	}
	chosen := approval.NoPreset
	if i := slices.IndexFunc(saved, func(r store.Rule) bool { return r.Effect == store.UsePreset }); i >= 0 {
		chosen = saved[i].Text
	}
	if w.person == nil {
		if chosen == approval.NoPreset {
			w.say("Claude will ask before nearly everything. To start from a ready-made set of rules, run `conduit rules preset %s`. %s", suggested, suggested.Describe())
		}
		return "", nil
	}
	if chosen == approval.NoPreset && !w.before.Finished {
		chosen = string(suggested)
	}

	w.say("\nWhat may Claude do without asking you? Choose a preset, which is a ready-made set of rules.\nYou can change it later, with /rules in the chat.")
	var names []string
	offer := func(name, meaning string) {
		names = append(names, name)
		w.say("  %d. %-11s %s", len(names), name, meaning)
	}
	for _, preset := range rules.Presets() {
		offer(string(preset), preset.Describe())
	}
	offer(approval.NoPreset, "Only rules of your own apply.")
	for {
		answer, err := w.person.Ask(ctx, "Preset ["+chosen+"]: ", false)
		if err != nil || answer == "" {
			return chosen, err
		}
		for i, name := range names {
			if strings.EqualFold(answer, name) || strings.TrimSuffix(answer, ".") == strconv.Itoa(i+1) {
				return name, nil
			}
		}
		w.say("Type a name from the list, or its number.")
	}
}

func (w *wizard) save(token, preset string) error {
	if err := errors.Join(createStarter(w.Paths.Config(), config.Template()), createStarter(w.Paths.Instructions(), starterInstructions)); err != nil {
		return err
	}
	if w.person == nil {
		return nil
	}
	if token != w.settings.Telegram.Token {
		if err := config.Set(w.Paths, "telegram.token", token); err != nil {
			return err
		}
	}
	return w.db.Update(func(tx *store.Tx) error {
		return errors.Join(approval.SetPreset(tx, preset, "set-up"), tx.SetVar(setupVar, setupChoices{Finished: true, NoBot: token == ""}))
	})
}

// createStarter leaves a file that exists as it is.
func createStarter(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
