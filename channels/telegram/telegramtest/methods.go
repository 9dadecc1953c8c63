package telegramtest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-telegram/bot/models"
)

const (
	maxCommands    = 100
	maxDescription = 256
	maxToast       = 200

	chatActions = "typing upload_photo record_video upload_video record_voice upload_voice upload_document " +
		"choose_sticker find_location record_video_note upload_video_note"
	reactions = "❤ 👍 👎 🔥 🥰 👏 😁 🤔 🤯 😱 🤬 😢 🎉 🤩 🤮 💩 🙏 👌 🕊 🤡 🥱 🥴 😍 🐳 ❤\u200d🔥 🌚 🌭 💯 🤣 ⚡ 🍌 🏆 💔 🤨 😐 🍓 🍾 " +
		"💋 🖕 😈 😴 😭 🤓 👻 👨\u200d💻 👀 🎃 🙈 😇 😨 🤝 ✍ 🤗 🫡 🎅 🎄 ☃ 💅 🤪 🗿 🆒 💘 🙉 🦄 😘 💊 🙊 😎 👾 🤷\u200d♂ 🤷 🤷\u200d♀ 😡"
)

var commandName = regexp.MustCompile(`^/?[a-z0-9_]{1,32}$`)

// getMe reports private topics as enabled once the owner's chat has one.
func (s *Server) getMe(*request) (any, error) {
	me := user(BotID)
	me.CanJoinGroups, me.CanReadAllGroupMessages = true, true
	me.HasTopicsEnabled = len(s.chats[Owner].topics) > 0
	return me, nil
}

func (s *Server) setMyCommands(r *request) (any, error) {
	var commands []models.BotCommand
	if err := r.object("commands", &commands); err != nil {
		return nil, err
	}
	if len(commands) > maxCommands {
		return nil, badRequest("BOT_COMMANDS_TOO_MUCH")
	}
	for _, c := range commands {
		switch {
		case !commandName.MatchString(c.Command):
			return nil, badRequest("BOT_COMMAND_INVALID")
		case strings.TrimSpace(c.Description) == "":
			return nil, badRequest("command description must be non-empty")
		case utf8.RuneCountInString(c.Description) > maxDescription:
			return nil, badRequest("command description length must not exceed 256")
		}
	}
	s.commands = commands
	return true, nil
}

// Commands returns the menu that the bot set last, whatever its scope.
func (s *Server) Commands() []models.BotCommand {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

func (s *Server) getChat(r *request) (any, error) {
	c, err := s.target(r)
	if err != nil {
		return nil, err
	}
	return c.info, nil
}

func (s *Server) getChatMemberCount(r *request) (any, error) {
	c, err := s.target(r)
	if err != nil {
		return nil, err
	}
	return c.members, nil
}

func (s *Server) sendChatAction(r *request) (any, error) {
	c, err := s.target(r)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(strings.Fields(chatActions), r.params["action"]) {
		return nil, badRequest("wrong parameter action in request")
	}
	// Unlike a message, an action may name the General topic.
	if id := int(r.number("message_thread_id")); id != generalTopic {
		_, err = c.thread(id)
	}
	return true, err
}

func (s *Server) setMessageReaction(r *request) (any, error) {
	m, err := s.named(r, "message to react not found")
	if err != nil {
		return nil, err
	}
	var wanted []models.ReactionTypeEmoji
	if err := r.object("reaction", &wanted); err != nil {
		return nil, err
	}
	if len(wanted) > 1 {
		return nil, badRequest("REACTIONS_TOO_MANY")
	}
	var set []string
	for _, w := range wanted {
		if w.Type != models.ReactionTypeTypeEmoji || !slices.Contains(strings.Fields(reactions), w.Emoji) {
			return nil, badRequest("REACTION_INVALID")
		}
		set = append(set, w.Emoji)
	}
	m.Reactions = set
	return true, nil
}

func (s *Server) answerCallbackQuery(r *request) (any, error) {
	i := slices.IndexFunc(s.taps, func(t *Tap) bool {
		return strconv.FormatInt(t.Update, 10) == r.params["callback_query_id"]
	})
	if i < 0 || s.taps[i].answered || s.taps[i].expired {
		return nil, badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	if utf8.RuneCountInString(r.params["text"]) > maxToast {
		return nil, badRequest("MESSAGE_TOO_LONG")
	}
	s.taps[i].answered, s.taps[i].toast = true, r.params["text"]
	return true, nil
}
