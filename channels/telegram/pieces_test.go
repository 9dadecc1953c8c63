package telegram

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-telegram/bot/models"
)

func TestTheWaitForMorePiecesIsSpentPolling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Channel{pairing: Pairing{Owner: 1}}
		photo := models.Update{ID: 7, Message: &models.Message{From: &models.User{ID: 1}, MediaGroupID: "album"}}
		var gathered gathering
		var offset int64
		for _, batch := range [][]models.Update{{photo}, {photo}, {photo, photo}, {photo, photo}, {photo, photo}} {
			began := time.Now()
			err := c.handleBatch(t.Context(), batch, &offset, &gathered)
			if waited := time.Since(began); err != nil || offset != 0 || waited != 500*time.Millisecond {
				t.Fatalf("after %s the offset is %d (%v)", waited, offset, err)
			}
		}
		if !gathered.complete(photo.ID, 2) {
			t.Error("1.5 seconds of quiet did not end the album")
		}
	})
}
