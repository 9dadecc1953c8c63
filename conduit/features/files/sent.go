package files

import (
	"fmt"
	"os"
	"slices"

	"conduit/conduit/store"
)

// sentKey is the receipt of a file, as it now is, in a conversation's open turn. It keeps a picture
// that the turn has sent from following its answer too. It is empty between turns, or if the file has gone.
func sentKey(tx *store.Tx, conversation int64, real string) (string, error) {
	turns, err := tx.OpenTurns()
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(turns, func(t store.Turn) bool { return t.Conversation == conversation })
	info, statErr := os.Stat(real)
	if i < 0 || statErr != nil {
		return "", nil //nolint:nilerr // A file that has gone cannot be sent again.
	}
	return fmt.Sprint("file:", turns[i].ID, ":", info.Size(), ":", info.ModTime().UnixNano(), ":", real), nil
}

func markSent(tx *store.Tx, conversation int64, real string) error {
	key, err := sentKey(tx, conversation, real)
	if key == "" {
		return err
	}
	_, err = tx.AddReceipt(key)
	return err
}

func wasSent(tx *store.Tx, conversation int64, real string) (bool, error) {
	key, err := sentKey(tx, conversation, real)
	if key == "" {
		return false, err
	}
	return tx.Received(key)
}
