package telegram

import (
	"encoding/json"
	"slices"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/lazy"
)

var jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*"`)

// withoutSecrets is a copy of updates that is fit to be stored.
func (c *Channel) withoutSecrets(updates []models.Update) (blanked []models.Update, err error) {
	for _, u := range updates {
		u.Message, u.EditedMessage = markedUp(u.Message), markedUp(u.EditedMessage)
		blanked = append(blanked, u)
	}
	data, err := json.Marshal(blanked)
	if err != nil {
		return nil, err
	}
	data = jsonString().ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // it has just been encoded
		quoted, _ = json.Marshal(c.Renderer.Redact(text))
		return quoted
	})
	blanked = nil
	err = json.Unmarshal(data, &blanked)
	return blanked, err
}

// markedUp is a copy of m with all its formatting written into its texts, since blanking would shift the offsets.
func markedUp(m *models.Message) *models.Message {
	if m == nil {
		return nil
	}
	flat := *m
	flat.Text, flat.Entities = writeOut(m.Text, m.Entities)
	flat.Caption, flat.CaptionEntities = writeOut(m.Caption, m.CaptionEntities)
	flat.ReplyToMessage, flat.Checklist = markedUp(m.ReplyToMessage), markedUpChecklist(m.Checklist)
	if m.Quote != nil {
		flat.Quote = &models.TextQuote{Text: markUp(m.Quote.Text, m.Quote.Entities)}
	}
	if m.ExternalReply != nil {
		flat.ExternalReply = new(*m.ExternalReply)
		flat.ExternalReply.Checklist = markedUpChecklist(m.ExternalReply.Checklist)
	}
	return &flat
}

func markedUpChecklist(list *models.Checklist) *models.Checklist {
	if list == nil {
		return nil
	}
	flat := *list
	flat.Title, flat.TitleEntities = writeOut(list.Title, list.TitleEntities)
	flat.Tasks = slices.Clone(list.Tasks)
	for i, task := range list.Tasks {
		flat.Tasks[i].Text, flat.Tasks[i].TextEntities = writeOut(task.Text, task.TextEntities)
	}
	return &flat
}

// writeOut leaves entities of no length. They mark nothing again, but isCommand and isStyled still see them.
func writeOut(text string, entities []models.MessageEntity) (string, []models.MessageEntity) {
	var empty []models.MessageEntity
	for _, e := range entities {
		empty = append(empty, models.MessageEntity{Type: e.Type, Offset: e.Offset})
	}
	return markUp(text, entities), empty
}
