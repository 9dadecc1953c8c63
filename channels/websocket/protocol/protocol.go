// Package protocol has the JSON messages of /ws, which docs/protocol.md describes. Both
// the channel and the terminal client use it.
package protocol

import "time"

// The types of what a client sends. Message, Info, Complete and Ping also travel the other way.
const (
	Auth     = "auth"
	Message  = "message"
	Command  = "command"
	Cancel   = "cancel"
	Press    = "press"
	Fetch    = "fetch"
	Info     = "info"
	Complete = "complete"
	Ping     = "ping"
	Pong     = "pong"
)

// The types of what the daemon sends only once, to whoever is there.
const (
	AuthOK   = "auth_ok"
	AuthFail = "auth_fail"
	Ack      = "ack"
	Status   = "status"
	Text     = "text"
	TextEnd  = "text_end"
	Fetched  = "file"
)

// The types of a transcript's entries, besides Message. An Error with no Seq is not one:
// it refuses something that the client sent.
const (
	Result    = "result"
	Remark    = "remark"
	Notice    = "notice"
	Request   = "request"
	Error     = "error"
	Cancelled = "cancelled"
	Update    = "update"
	Remove    = "remove"
)

// The close codes after which a client must not simply connect again.
const (
	CloseRefused  = 4001
	CloseReplaced = 4002
)

const (
	// DefaultName is the conversation of a client that names none.
	DefaultName = "main"
	// AttachHome is the In.Attach that names the owner's private chat.
	AttachHome = "telegram"
	// PingEvery is the longest that the daemon stays silent.
	PingEvery = 30 * time.Second
)

// In is what a client sends.
type In struct {
	Type string `json:"type"`

	Token   string `json:"token,omitempty"`
	UserID  string `json:"userId,omitempty"`
	Attach  string `json:"attach,omitempty"`
	Thread  string `json:"thread,omitempty"`
	After   *int64 `json:"after,omitempty"`
	History int    `json:"history,omitempty"`

	ID       string `json:"id,omitempty"`
	Text     string `json:"text,omitempty"`
	Material string `json:"material,omitempty"`
	ReplyTo  string `json:"replyTo,omitempty"`
	Command  string `json:"command,omitempty"`
	Message  string `json:"message,omitempty"` // whose button is pressed, or whose file is fetched
	Data     string `json:"data,omitempty"`
}

// Out is what the daemon sends.
type Out struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
	Text string `json:"text,omitempty"`

	// Seq is an entry's place in the transcript. In AuthOK it is that of the newest.
	Seq        int64     `json:"seq,omitempty"`
	Kind       string    `json:"kind,omitempty"`
	At         time.Time `json:"at,omitzero"`
	Actions    []Action  `json:"actions,omitempty"`
	File       *File     `json:"file,omitempty"`
	Ends       []string  `json:"ends,omitempty"`
	WantsReply bool      `json:"wantsReply,omitempty"`
	Silent     bool      `json:"silent,omitempty"`

	// Redacted, in an Ack, says that the message held one of Conduit's secrets.
	Redacted bool `json:"redacted,omitempty"`

	Commands     []CommandHelp `json:"commands,omitempty"`
	Paths        []string      `json:"paths,omitempty"`
	Turn         *Turn         `json:"turn,omitempty"`
	Conversation *Conversation `json:"conversation,omitempty"`
}

// The kinds of entry. An Update has the kind of the message as it now is.
const (
	KindOwn       = "own"
	KindNotice    = "notice"
	KindRemark    = "remark"
	KindAnswer    = "answer"
	KindFailure   = "failure"
	KindCancelled = "cancelled"
	KindCard      = "card"
)

// Action is a button: its Data is sent back in a Press, or else its URL is opened.
type Action struct {
	Label string `json:"label"`
	Data  string `json:"data,omitempty"`
	URL   string `json:"url,omitempty"`
}

// File is an attachment. Only a card's comes with its Data; any other is fetched.
type File struct {
	Name string `json:"name"`
	Size int    `json:"size"`
	Data []byte `json:"data,omitempty"`
}

// CommandHelp is one chat command.
type CommandHelp struct {
	Name string `json:"name"`
	Help string `json:"help"`
}

// Turn is what a running turn is doing.
type Turn struct {
	ID      string   `json:"id"`
	Seconds int      `json:"seconds"`
	Busy    bool     `json:"busy"`
	Queued  int      `json:"queued,omitempty"`
	Tools   []Tool   `json:"tools,omitempty"`
	Todos   []Todo   `json:"todos,omitempty"`
	Actions []Action `json:"actions,omitempty"`
}

// Tool is one tool call, in short.
type Tool struct {
	ID       string `json:"id"`
	Tool     string `json:"tool"`
	Subject  string `json:"subject,omitempty"`
	Subagent bool   `json:"subagent,omitempty"`
	Ended    bool   `json:"ended,omitempty"`
	Failed   bool   `json:"failed,omitempty"`
	Output   string `json:"output,omitempty"` // the last lines that a running command has printed
}

// Todo is an item of Claude's to-do list.
type Todo struct {
	ID     string `json:"id,omitempty"`
	Text   string `json:"text"`
	Status string `json:"status"` // pending, in_progress or completed
}

// Conversation is what a status bar shows.
type Conversation struct {
	Name        string `json:"name"`
	Shared      bool   `json:"shared,omitempty"`
	Model       string `json:"model"`
	Mode        string `json:"mode"`
	Folder      string `json:"folder"`
	ContextUsed int    `json:"contextUsed,omitempty"` // in tokens; zero while unknown
	ContextMax  int    `json:"contextMax,omitempty"`
	// Skills are Claude Code's skills and custom commands. They come with the count of the context.
	Skills []CommandHelp `json:"skills,omitempty"`
}
