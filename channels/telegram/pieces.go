package telegram

import (
	"slices"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

// Apps send a long paste, an album or a batch of forwards as separate messages, with
// nothing to mark the last.
const (
	// The wait for more is spent polling, so that a tap or another chat need not sit it out.
	// Asked for the same offset any sooner than this, Telegram gives only one update.
	gatherStep = 500 * time.Millisecond
	quietSteps = 3 // with no further piece, after which none is expected
	// Apps cut at a line end or a space, and so well short of Telegram's 4,096.
	cutLength = 2000
)

// pieces takes from the head of a batch the updates that make one message, and says whether
// more of it may yet come. What other members write meanwhile does not break it up, and nor
// does an edit, such as a live location's.
func pieces(updates []models.Update, owner int64) (joined, rest []models.Update, unfinished bool) {
	last := updates[0].Message
	if !sentBy(last, owner) {
		return updates[:1], updates[1:], false
	}
	joined = []models.Update{updates[0]}
	for i, next := range updates[1:] {
		switch own := sentBy(next.Message, owner); {
		case own && continues(last, next.Message):
			joined, last = append(joined, next), next.Message
		case own, next.CallbackQuery != nil:
			return joined, append(rest, updates[1+i:]...), false
		default:
			rest = append(rest, next)
		}
	}
	mayGoOn := looksCut(last) || last.MediaGroupID != "" || last.ForwardOrigin != nil
	return joined, rest, mayGoOn && len(updates) < batchLimit
}

func continues(last, next *models.Message) bool {
	const apart = 3 // seconds; a backlog holds messages that were sent hours apart
	switch {
	case addressOf(last) != addressOf(next):
		return false
	case next.MediaGroupID != "" && next.MediaGroupID == last.MediaGroupID:
		return true
	case next.Date-last.Date > apart:
		return false
	case next.ForwardOrigin != nil: // a comment is sent just before its forwards
		return last.ForwardOrigin != nil || last.Text != "" && !isCommand(last) && repliedTo(last) == nil
	}
	sameReply := repliedTo(next) == nil || repliedTo(last) != nil && repliedTo(last).ID == repliedTo(next).ID
	// A paste can be cut just before a slash, so only a short command is taken for one.
	return looksCut(last) && last.ForwardOrigin == nil && next.Text != "" && sameReply && (!isCommand(next) || len(next.Text) > 40)
}

// looksCut is false for a rich message, which may be far longer than an ordinary one.
func looksCut(m *models.Message) bool {
	return m.RichMessage == nil && len(utf16.Encode([]rune(m.Text))) >= cutLength
}

func isCommand(m *models.Message) bool {
	return slices.ContainsFunc(m.Entities, func(e models.MessageEntity) bool {
		return e.Type == models.MessageEntityTypeBotCommand && e.Offset == 0
	})
}

// gathering remembers the unfinished message that the last poll ended with.
type gathering struct {
	first int64
	count int
	quiet int // polls since its last piece
}

// complete notes a poll, and says whether enough of them have brought no further piece.
func (g *gathering) complete(first int64, count int) bool {
	g.quiet++
	if g.first != first || g.count != count {
		*g = gathering{first: first, count: count}
	}
	return g.quiet >= quietSteps
}
