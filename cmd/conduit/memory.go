package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/features/memory"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// memoryCommand needs no daemon, and tells none: each turn reads the facts anew.
type memoryCommand struct {
	List   memoryList   `cmd:"" default:"withargs" aliases:"ls,search" help:"List the facts, or those that match some words."`
	Add    memoryAdd    `cmd:"" aliases:"remember" help:"Save a fact."`
	Delete memoryDelete `cmd:"" aliases:"rm,remove,forget" help:"Forget facts."`
}

type memoryList struct {
	Words []string `arg:"" optional:"" help:"What to search for."`
	JSON  bool     `help:"Print JSON."`
}

type listedFact struct {
	ID       int64     `json:"id"`
	Text     string    `json:"text"`
	Keywords string    `json:"keywords"`
	SavedAt  time.Time `json:"saved_at"`
}

func (c memoryList) Run(m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	var facts []store.Fact
	err = m.WithStore(func(db *store.DB) (err error) {
		facts, err = memory.Find(db.Reader, strings.Join(c.Words, " "))
		return err
	})
	if err != nil {
		return err
	}
	renderer := settings.NewRenderer()
	var listed []listedFact
	for _, f := range facts {
		listed = append(listed, listedFact{f.ID, renderer.Redact(f.Text), renderer.Redact(f.Keywords), f.SavedAt.In(settings.Timezone.Location())})
	}
	switch {
	case c.JSON:
		return cli.PrintList(m, listed)
	case len(facts) == 0 && len(c.Words) > 0:
		fmt.Fprintln(m.Out, "No saved fact matches.")
	case len(facts) == 0:
		fmt.Fprintln(m.Out, "Nothing is saved. Start with `conduit memory add I prefer aisle seats`.")
	}
	for _, f := range listed {
		fmt.Fprintf(m.Out, "%4d  %s  %s\n", f.ID, f.SavedAt.Format(time.DateOnly), md.Visible(f.Text))
	}
	return nil
}

type memoryAdd struct {
	Fact     []string `arg:"" help:"One sentence that makes sense alone."`
	Keywords string   `short:"k" placeholder:"WORDS" help:"Other words that it should be found by."`
}

func (c memoryAdd) Run(m *cli.Machine) error {
	f, err := memory.NewFact(strings.Join(c.Fact, " "), c.Keywords)
	if err != nil {
		return err
	}
	var isNew bool
	err = m.WithStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) (err error) {
			isNew, err = memory.Save(tx, &f)
			return err
		})
	})
	switch {
	case err != nil:
		return err
	case isNew:
		fmt.Fprintf(m.Out, "Saved as fact %d.\n", f.ID)
	default:
		fmt.Fprintf(m.Out, "That is already saved, as fact %d.\n", f.ID)
	}
	return nil
}

type memoryDelete struct {
	Numbers []string `arg:"" help:"Their numbers in the list."`
}

func (c memoryDelete) Run(m *cli.Machine) error {
	var forgotten []store.Fact
	forgetAll := func(tx *store.Tx) error {
		for _, number := range c.Numbers {
			id, err := strconv.ParseInt(strings.Trim(number, "#,. "), 10, 64)
			if err != nil {
				return fmt.Errorf("%q is not a fact's number: see `conduit memory`", number)
			}
			f, err := memory.Forget(tx, id)
			if err != nil {
				return err
			}
			forgotten = append(forgotten, f)
		}
		return nil
	}
	if err := m.WithStore(func(db *store.DB) error { return db.Update(forgetAll) }); err != nil {
		return err
	}
	for _, f := range forgotten {
		fmt.Fprintf(m.Out, "Forgot fact %d: %s\n", f.ID, m.Cell(f.Text))
	}
	return nil
}
