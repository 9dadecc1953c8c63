package approval

import (
	"slices"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// This file has what a card says and offers because of the sandbox.

// rightsText says what Allow grants, where there is a sandbox.
func (c toolCard) rightsText(q store.Request) md.Doc {
	switch {
	case q.State.Open() && q.Call.Tool == claude.HostTool:
		return md.Format("If you allow this host, commands in the sandbox can send it anything that they can read.")
	case !q.State.Open() || q.Call.Tool != "Bash" || !q.Call.HasSandbox:
		return md.Doc{}
	case c.Side == rules.Outside && c.WhyAsks != "":
		return md.Format("🔓 **Leaves the sandbox**, and will have your full rights: %s.", md.Line(md.Visible(c.WhyAsks), 200))
	}
	return md.Format("🔓 Allow runs it outside the sandbox, with your full rights.")
}

// bound says how far a rule reaches that is saved from the card.
func (c toolCard) bound(q store.Request) store.Bound {
	switch {
	case !claude.RunsCommand(q.Call.Tool):
		return store.Unbound
	case c.Side == rules.Inside:
		return store.SandboxOnly
	}
	return store.AsOffered
}

// sideWords say where the card's rules would let a command run.
func (c toolCard) sideWords() md.Doc {
	switch c.Side {
	case rules.Inside:
		return md.Format(", inside the sandbox")
	case rules.Outside:
		return md.Format(", outside the sandbox and with your **full rights**")
	default:
		return md.Doc{}
	}
}

// suggestionLabel names a rule on its button.
func (c toolCard) suggestionLabel(rule string) string {
	if c.Side == rules.Outside {
		return "🔓 Full rights: " + md.Visible(rule)
	}
	return md.Visible(rule)
}

// describeHost names the commands that may be asking for a host.
func describeHost(call store.ToolCall) (s callDetails) {
	const most = 3
	if call.Tool != claude.HostTool {
		return nil
	}
	label := "For the command"
	if len(call.Commands) > 1 {
		label = "For one of these commands"
	}
	for _, command := range call.Commands[:min(len(call.Commands), most)] {
		s = append(s, conduit.Detail{Label: label, Language: "bash", Text: command})
		label = ""
	}
	return s
}

const (
	// cardsVar counts the owner's cards, up to the one that offers the standard preset.
	cardsVar       = "approval.cards"
	offeredAtCard  = 3
	standardOffer  = "💡 Too many cards? With the **standard** preset, edits and commands run unasked in a sandbox, and /undo takes them back. Anything that reaches outside the folder still asks you."
	standardButton = "Switch to standard"
)

// offersStandard counts a card, and is true of just one in all.
func (p *Policy) offersStandard(q store.Request) (offers bool, err error) {
	if !q.Call.HasSandbox || q.Audience != store.Owner || !p.Config.Checkpoints.Enabled {
		return false, nil
	}
	var cards int
	if err := p.DB.Var(cardsVar, &cards); err != nil || cards >= offeredAtCard {
		return false, err
	}
	err = p.DB.UpdateUnsynced(func(tx *store.Tx) error {
		saved, err := tx.Rules()
		if err != nil {
			return err
		}
		if err := tx.Var(cardsVar, &cards); err != nil {
			return err
		}
		hasIt := slices.ContainsFunc(saved, func(rule store.Rule) bool { return isPreset(rule) && rule.Text != string(rules.Cautious) })
		offers = cards+1 == offeredAtCard && !hasIt
		return tx.SetVar(cardsVar, cards+1)
	})
	return offers, err
}
