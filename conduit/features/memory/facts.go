package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	maxFact        = 1000 // characters
	maxKeywords    = 500  // characters
	factsPerRecall = 20
)

type rememberInput struct {
	Fact     string `json:"fact" jsonschema:"One fact that makes sense alone. Prefer a whole sentence of the owner's message, unchanged: other wording may need their approval."`
	Keywords string `json:"keywords,omitempty" jsonschema:"About 12 other words that a question about it might use: synonyms, its category, other word forms, in the owner's languages."`
	Replaces int64  `json:"replaces,omitempty" jsonschema:"The number of a fact to forget in its place."`
}

// NewFact tidies a fact for saving. Its error says why it cannot be saved.
func NewFact(text, keywords string) (store.Fact, error) {
	oneLine := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	f := store.Fact{Text: oneLine(text), Keywords: oneLine(keywords), SavedAt: time.Now()}
	switch length := utf8.RuneCountInString(f.Text); {
	case length > maxFact:
		return f, fmt.Errorf("a fact may have %d characters, and this has %d: shorten it, or save several", maxFact, length)
	case utf8.RuneCountInString(f.Keywords) > maxKeywords:
		return f, fmt.Errorf("a fact's keywords may have %d characters in all", maxKeywords)
	case len(store.Words(f.Text)) == 0:
		return f, errors.New("the fact has no words, so it could never be found")
	}
	return f, nil
}

// Save adds a fact and sets its id. If the memory has that fact already, it only takes any keywords.
func Save(tx *store.Tx, f *store.Fact) (isNew bool, err error) {
	same, err := tx.FactSaying(f.Text)
	if errors.Is(err, store.ErrNotFound) {
		return true, tx.AddFact(f)
	}
	f.ID = same.ID
	if err != nil || f.Keywords == "" {
		return false, err
	}
	return false, tx.SetFactKeywords(*f)
}

type recallInput struct {
	Query  string `json:"query,omitempty" jsonschema:"A few words that the fact would hold. Leave it out to list the newest facts."`
	Before int64  `json:"before,omitempty" jsonschema:"List only facts with a lower number than this."`
}

type forgetInput struct {
	ID int64 `json:"id" jsonschema:"The fact's number."`
}

func (m *memory) addFactTools(r *conduit.Router) {
	conduit.AddTool(r, conduit.Tool[rememberInput]{
		Name:         "remember",
		Description:  "Save a lasting fact. The owner is shown it.",
		AlwaysLoaded: true, Check: m.checkRemember, Run: m.remember,
	})
	// Its output is marked here, not by Tool.Material: the owner has seen every fact, so
	// reading one does not make the next save ask.
	conduit.AddTool(r, conduit.Tool[recallInput]{
		Name:         "recall",
		Description:  "Look up saved facts by their words.",
		AlwaysLoaded: true, Access: conduit.Free, Run: m.recallTool,
	})
	conduit.AddTool(r, conduit.Tool[forgetInput]{
		Name:        "forget",
		Description: "Delete a saved fact that is wrong, or that the owner wants forgotten. The owner is shown it.",
		Check:       m.checkForget, Run: m.forget,
	})
}

// savedFact finds a fact that has not been forgotten.
func savedFact(db store.Reader, id int64) (store.Fact, error) {
	f, err := db.Fact(id)
	if errors.Is(err, store.ErrNotFound) || !f.ForgottenAt.IsZero() {
		return f, fmt.Errorf("there is no saved fact %d", id)
	}
	return f, err
}

func (m *memory) checkRemember(c conduit.Caller, in rememberInput) (conduit.CheckResult, error) {
	f, err := NewFact(in.Fact, in.Keywords)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	v := conduit.CheckResult{Title: "Save to memory", Details: []conduit.Detail{{Language: "text", Text: f.Text}}}
	if f.Keywords != "" {
		v.Details = append(v.Details, conduit.Detail{Label: "Also found by", Text: f.Keywords})
	}
	var old store.Fact
	if in.Replaces != 0 {
		if old, err = savedFact(m.DB.Reader, in.Replaces); err != nil {
			return v, err
		}
		v.Details = append(v.Details, conduit.Detail{Label: fmt.Sprint("In place of fact ", old.ID), Language: "text", Text: old.Text})
	}
	v.Access = access(c, change{saved: f, forgot: old})
	return v, m.checkWritable(c)
}

func (m *memory) remember(_ context.Context, c conduit.Caller, in rememberInput) (string, error) {
	f, err := NewFact(in.Fact, in.Keywords)
	if err != nil {
		return "", err
	}
	var done change
	err = m.DB.Update(func(tx *store.Tx) (err error) {
		if in.Replaces != 0 {
			if done.forgot, err = Forget(tx, in.Replaces); err != nil {
				return err
			}
		}
		isNew, err := Save(tx, &f)
		if err != nil {
			return err
		}
		if isNew {
			done.saved = f
		}
		// The session that saved it needs no copy, but must hear if it is undone.
		if c.Conversation.ID != 0 {
			if err := tx.ChangeKnownItems(c.Conversation, []string{itemOf(f)}, nil); err != nil {
				return err
			}
		}
		return m.announce(tx, c, done)
	})
	if done.saved.ID == 0 {
		return fmt.Sprintf("That is already saved, as fact %d.", f.ID), err
	}
	return fmt.Sprintf("Saved as fact %d.", f.ID), err
}

func (m *memory) checkForget(c conduit.Caller, in forgetInput) (conduit.CheckResult, error) {
	f, err := savedFact(m.DB.Reader, in.ID)
	if err == nil {
		err = m.checkWritable(c)
	}
	return conduit.CheckResult{Access: access(c, change{forgot: f}), Title: fmt.Sprint("Forget fact ", in.ID), Details: []conduit.Detail{{Language: "text", Text: f.Text}}}, err
}

func (m *memory) forget(_ context.Context, c conduit.Caller, in forgetInput) (string, error) {
	return fmt.Sprintf("Fact %d is forgotten.", in.ID), m.DB.Update(func(tx *store.Tx) error {
		f, err := Forget(tx, in.ID)
		if err != nil {
			return err
		}
		return m.announce(tx, c, change{forgot: f})
	})
}

// Forget takes a fact out of the memory, and gives it.
func Forget(tx *store.Tx, id int64) (store.Fact, error) {
	f, err := savedFact(tx.Reader, id)
	if err != nil {
		return f, err
	}
	return f, tx.ForgetFact(id)
}

func (m *memory) recallTool(_ context.Context, _ conduit.Caller, in recallInput) (string, error) {
	words, err := optionalWords(in.Query)
	if err != nil {
		return "", err
	}
	found, err := find(m.DB.Reader, store.FactIndex, words, in.Before, factsPerRecall)
	if err != nil {
		return "", err
	}
	facts, err := m.DB.Facts(found.ids)
	if err != nil || len(facts) == 0 {
		return "No saved fact matches.", err
	}
	return md.JoinParagraphs(conduit.MarkMaterial(m.asMaterial("saved facts", facts)), found.hint()), nil
}
