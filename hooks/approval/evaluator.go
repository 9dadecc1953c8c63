package approval

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// maxCachedSets bounds the cache, as conversations and tasks come and go for months.
const maxCachedSets = 16

// Evaluator judges calls by the saved rules, and every verdict comes from one. It caches the
// parsed rules of the latest scopes, and asks the database at each use whether they have changed,
// because `conduit rules` changes them from another process.
type Evaluator struct {
	ruleStore *RuleStore
	db        store.Reader
	extra     []store.Rule
	renderer  *md.Renderer // It keeps secrets out of a verdict's words.

	mu      sync.Mutex
	edition store.RulesEdition
	sets    map[scope]rules.Set
}

// Evaluator judges by the rules in db and by any extra ones. An evaluator that reads from a
// transaction must not outlive it, because the rules that it has cached may be rolled back.
func (s *RuleStore) Evaluator(db store.Reader, extra ...store.Rule) *Evaluator {
	return &Evaluator{ruleStore: s, db: db, extra: extra, renderer: md.NewRenderer()}
}

// Verdict judges a request's call by the rules that apply to it.
func (e *Evaluator) Verdict(q store.Request) (rules.Verdict, error) {
	here := scopeOf(q)
	set, err := e.setFor(here)
	if err != nil {
		return rules.Verdict{}, err
	}
	place, allow, done, err := e.ruleStore.surroundings(q, set.Deny)
	if err != nil {
		return rules.Verdict{}, err
	}
	defer done()
	if len(allow) > 0 && !here.isShared() {
		set.Allow = slices.Concat(set.Allow, allow)
	}
	// Planning only reads, whatever is allowed at other times.
	if q.Call.Mode == claude.ModePlan {
		set = atMostCautious(rules.Set{Deny: set.Deny, Presets: set.Presets})
	}
	// Links and folders on another machine cannot be checked from here, so only deny rules apply there.
	if isRemote(q.Call) {
		set = rules.Set{Deny: set.Deny}
	}
	place.Redact = e.renderer.Redact
	verdict := set.Judge(place, ruleCall(q.Call))
	if verdict.Action == rules.Allow { // It has no card, and its reason quotes only whole rules.
		return verdict, nil
	}
	if blanked := redactCall(e.renderer, q.Call); !bytes.Equal(blanked.Input, q.Call.Input) {
		verdict = reword(verdict, set.Judge(place, ruleCall(blanked)))
	}
	if here.isShared() {
		verdict = withoutDenyRules(verdict)
	}
	return verdict, nil
}

// DenyRules lists those that apply in a folder.
func (e *Evaluator) DenyRules(folder string) ([]rules.Rule, error) {
	set, err := e.setFor(scope{folder: realScope(folder)})
	return set.Deny, err
}

// CheckRead judges a path as if the caller's Claude were reading it. It returns the reason if the
// owner would have to decide whatever the allow rules say, and an error if a rule denies it.
func (e *Evaluator) CheckRead(caller conduit.Caller, path string) (reason string, err error) {
	q := store.Request{
		Conversation: caller.Conversation.ID,
		Audience:     caller.Audience(),
		Call:         store.ToolCall{Folder: caller.Folder, Job: caller.Job},
	}
	return e.checkRead(q, path)
}

// checkRead is CheckRead for whoever makes the request q.
func (e *Evaluator) checkRead(q store.Request, path string) (reason string, err error) {
	q.Call.Tool = "Read"
	q.Call.Input, _ = json.Marshal(map[string]string{"file_path": path}) // Strings always encode.
	verdict, err := e.Verdict(q)
	switch {
	case err != nil:
		return "", err
	case verdict.Action == rules.Deny:
		return "", errors.New("reading it is " + verdict.Reason)
	case verdict.Guarded:
		return verdict.Reason, nil
	}
	return "", nil
}

func (e *Evaluator) setFor(s scope) (rules.Set, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	edition, err := e.db.RulesEdition()
	if err == nil {
		s.project, err = e.db.Project(s.folder)
	}
	if err == nil {
		s.worktree, err = findWorktree(e.db, s.folder, s.project)
	}
	if err != nil {
		return rules.Set{}, err
	}
	if set, ok := e.sets[s]; ok && edition == e.edition {
		return set, nil
	}
	saved, err := e.db.Rules()
	if err != nil {
		return rules.Set{}, err
	}
	// The rules may have changed again between the two reads.
	edition = store.EditionOf(saved)
	if edition != e.edition || e.sets == nil || len(e.sets) == maxCachedSets {
		e.edition, e.sets = edition, map[scope]rules.Set{}
	}
	set, err := s.parse(s.inWorktree(append(saved, e.extra...), e.ruleStore.home))
	if err != nil {
		return rules.Set{}, err
	}
	e.sets[s] = set
	return set, nil
}

func ruleCall(call store.ToolCall) rules.Call { return rules.Call{Tool: call.Tool, Input: call.Input} }
