package store

// Audience says who may read something, or who can read a chat.
type Audience int

const (
	// Owner is the owner alone. It is the zero value, so whatever nobody has widened stays private.
	Owner Audience = iota
	// Group is everyone who can read the chat, which may be anyone at all.
	Group
)

// Audience says who can read what the conversation says.
func (c Conversation) Audience() Audience {
	if c.Shared {
		return Group
	}
	return Owner
}
