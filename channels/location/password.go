package location

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	freeGuesses = 10
	guessEvery  = time.Minute // once those are used up
)

// passwordCheck checks the OwnTracks password, which a person chose and so may be weak, and limits
// wrong guesses at it. Addresses tell it nothing, as a tunnel's visitors all come from loopback.
// So the user name that last got in has an allowance of its own, and a stranger who does
// not know that name cannot lock the phone out.
type passwordCheck struct {
	password [sha256.Size]byte // hashed, so that not even the length shows in the time taken

	mu               sync.Mutex
	user             string
	phone, strangers *rate.Limiter
}

func newPasswordCheck(password string) *passwordCheck {
	allowance := func() *rate.Limiter { return rate.NewLimiter(rate.Every(guessEvery), freeGuesses) }
	return &passwordCheck{password: sha256.Sum256([]byte(password)), phone: allowance(), strangers: allowance()}
}

// admit answers a request that it does not let in.
func (c *passwordCheck) admit(w http.ResponseWriter, req *http.Request, now time.Time) bool {
	user, password, guessed := req.BasicAuth()
	given := sha256.Sum256([]byte(strings.TrimSpace(password)))
	c.mu.Lock()
	defer c.mu.Unlock()
	guesses := c.strangers
	if user == c.user {
		guesses = c.phone
	}
	switch {
	case !guessed: // a client may wait to be challenged
	case guesses.TokensAt(now) < 1: // the right password too, or the answer would tell it apart
		w.Header().Set("Retry-After", strconv.Itoa(int(guessEvery.Seconds())))
		http.Error(w, "There have been too many wrong passwords. Try again in a minute.", http.StatusTooManyRequests)
		return false
	case subtle.ConstantTimeCompare(given[:], c.password[:]) == 1:
		c.user = user
		return true
	default:
		guesses.AllowN(now, 1)
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="owntracks", charset="UTF-8"`)
	http.Error(w, "The password is wrong.", http.StatusUnauthorized)
	return false
}
