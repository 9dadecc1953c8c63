package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

// TestChaos kills the real program and the real Claude Code, breaks Telegram and fills the disk, while an
// owner writes and taps. CONDUIT_CHAOS=full makes it long. CONDUIT_CHAOS_SEED chooses other
// messages and faults; where exactly each fault lands also depends on the machine.
func TestChaos(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it finds processes through /proc")
	}
	rounds, perRound := 5, 6
	if os.Getenv("CONDUIT_CHAOS") == "full" {
		rounds, perRound = 100, 10
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("CONDUIT_CHAOS_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatalf("CONDUIT_CHAOS_SEED: %v", err)
	}
	c := newChaos(t, seed, rounds, perRound)
	began := time.Now()
	c.start()
	for round := 0; round < rounds && c.playUntil(func() bool { return c.unanswered() <= perRound }); round++ {
		c.round(perRound)
		if round%roundsPerUndo == roundsPerUndo-1 {
			c.undoRound()
		}
		if round%10 == 9 {
			t.Logf("%d messages and %d kills after %s", c.sent, c.daemonKills+c.childKills, time.Since(began).Round(time.Second))
		}
	}
	if !c.playUntil(func() bool { return c.unanswered() == 0 && c.atRest() }) {
		t.Errorf("it never came to rest:\n%s", c.cli("status"))
	}
	c.stop()

	v := chaosEvidence{c.plan, c.phone.Messages(), c.read(chaosLedger), c.survivors()}.judge()
	t.Logf("seed %d, %s: %d messages, %d lost, %d answers repeated; %d kills (%d of the daemon, %d of a child); %d Telegram faults; %d full disks; %d notices, %d taps, %d tool runs (%d in the sandbox), %d undos, %d messages left with buttons",
		seed, time.Since(began).Round(time.Second), c.sent, c.sent-v.answered, v.repeats,
		c.daemonKills+c.childKills, c.daemonKills, c.childKills, c.faults, c.fullDisks, v.notices, c.taps, v.toolRuns, strings.Count(c.read(chaosLedger), "sandboxed"), c.undos, v.stale)
	if len(v.broken) > 0 {
		t.Errorf("%s\n\nthe chat:\n%s", strings.Join(v.broken, "\n"), c.wholeChat())
	}
}

const roundsPerUndo = 5

type chaosPlace struct {
	chat  int64
	topic int
}

// chaosKind is whether a message needs a tool, and what the owner does with its card.
type chaosKind int

const (
	chaosTalk chaosKind = iota
	chaosAllow
	chaosDeny
	chaosDawdle    // allowed, after waiting long enough for a kill to find it
	chaosSandboxed // it needs no card, where there is a sandbox
	chaosSkill     // the owner types a skill, whose text runs the command
)

type chaosMessage struct {
	place chaosPlace
	kind  chaosKind
}

type chaos struct {
	*world
	seed     uint64
	dice     *rand.Rand
	plan     map[string]chaosMessage // fixed before the start, as the model reads it too
	thoughts atomic.Int64            // calls of the model

	answered map[string]bool
	seenAt   map[string]time.Time // when the owner first saw a message with these buttons
	tapped   map[string]bool
	fault    *telegramtest.Fault
	mendAt   time.Time

	sent, daemonKills, childKills, faults, fullDisks, taps, undos int
}

// chaosName sorts in the order of sending.
func chaosName(i int) string { return fmt.Sprintf("m%04d", i) }

func newChaos(t *testing.T, seed uint64, rounds, perRound int) *chaos {
	c := &chaos{
		world: newWorld(t), seed: seed, dice: rand.New(rand.NewPCG(seed, 0)), plan: map[string]chaosMessage{},
		answered: map[string]bool{}, seenAt: map[string]time.Time{}, tapped: map[string]bool{},
	}
	places := []chaosPlace{{telegramtest.Owner, 0}, {telegramtest.Supergroup, 0}, {telegramtest.Forum, 11}, {telegramtest.Forum, 12}}
	kinds := []chaosKind{chaosTalk, chaosTalk, chaosTalk, chaosAllow, chaosAllow, chaosDeny, chaosDawdle, chaosSandboxed, chaosSandboxed, chaosSkill, chaosSkill}
	plan := func(kind chaosKind) {
		c.plan[chaosName(len(c.plan))] = chaosMessage{places[c.dice.IntN(len(places))], kind}
	}
	for round := range rounds {
		for range perRound {
			plan(kinds[c.dice.IntN(len(kinds))])
		}
		if round%roundsPerUndo == roundsPerUndo-1 {
			plan(chaosSandboxed)
		}
	}
	c.write(filepath.Join(c.home, "private"), "The sandbox hides this.")
	c.write(filepath.Join(c.home, ".claude/commands/ship.md"), chaosSkillText)
	c.write(filepath.Join(c.work, chaosLedger), "")
	c.configure(fmt.Sprintf("[sandbox]\nwrite = [%q]\n", filepath.Join(c.root, "books")))
	c.cli("rules", "preset", "standard")
	c.writeProgram(filepath.Join(c.work, "job"), chaosTool)
	c.model.Always(c.think)
	return c
}

// round sends messages in bursts, often breaks Telegram, and kills something in mid-work.
func (c *chaos) round(messages int) {
	if c.dice.IntN(3) > 0 {
		c.breakTelegram()
	}
	thoughts := c.thoughts.Load() + 1 + c.dice.Int64N(4)
	for range messages {
		c.send()
		if c.dice.IntN(3) == 0 {
			c.playFor(400 * time.Millisecond)
		}
	}
	if c.sent/messages%4 == 2 {
		c.fillDisk()
	}
	// Counting the model's calls keeps the kill among the work on a slow machine too.
	c.playUntil(func() bool { return c.thoughts.Load() >= thoughts || c.unanswered() == 0 })
	c.playFor(time.Second)
	if ofChild, which := c.dice.IntN(2) == 0, c.dice.IntN(1000); ofChild && c.killChild(which) {
		c.childKills++
		return
	}
	c.restart()
}

// send writes the next message of the plan, and returns its name.
func (c *chaos) send() string {
	name := chaosName(c.sent)
	text, place := "please ", c.plan[name].place
	if c.plan[name].kind == chaosSkill {
		text = "/ship " + name + " "
		c.allow(name)
	}
	c.phone.Say(text+claudetest.Mark(name), telegramtest.InChat(place.chat), telegramtest.InTopic(place.topic))
	c.sent++
	return name
}

func (c *chaos) allow(name string) { c.write(filepath.Join(c.root, "books", "allowed", name), "") }

func (c *chaos) restart() {
	c.crash()
	c.daemonKills++
	c.playFor(300 * time.Millisecond) // the owner does not know, and taps on
	c.start()
}

// fillDisk refuses the daemon's writes for a while, as the owner taps on.
func (c *chaos) fillDisk() {
	c.must(refuseWrites(c.daemon.Process.Pid, true))
	c.playFor(2 * time.Second)
	for pid := range c.processes() { // the daemon, and whatever has just inherited its limit
		_ = refuseWrites(pid, false) // it may have gone
	}
	c.fullDisks++
}

func (c *chaos) killChild(which int) bool {
	live := c.processes() // a recorded pid alone may have been reused
	children := slices.DeleteFunc(c.childProcesses(), func(p claude.Process) bool { return live[p.PID] == "" })
	return len(children) > 0 && syscall.Kill(children[which%len(children)].PID, syscall.SIGKILL) == nil
}

func (c *chaos) breakTelegram() {
	c.mendTelegram()
	all, sends := telegramtest.Scope{}, telegramtest.Scope{Method: "sendMessage", Times: 2}
	faults := []func() *telegramtest.Fault{
		func() *telegramtest.Fault { return c.phone.Outage(all, http.StatusBadGateway) },
		func() *telegramtest.Fault { return c.phone.ResetBefore(all) },
		func() *telegramtest.Fault { return c.phone.ResetAfter(sends) },
		func() *telegramtest.Fault {
			return c.phone.ResetAfter(telegramtest.Scope{Method: "getUpdates", Times: 2})
		},
		func() *telegramtest.Fault { return c.phone.RateLimit(telegramtest.Scope{Method: "sendMessage"}, 1) },
		func() *telegramtest.Fault { return c.phone.Hang(sends) },
	}
	c.fault = faults[c.dice.IntN(len(faults))]()
	c.mendAt = time.Now().Add(time.Duration(500+c.dice.IntN(2000)) * time.Millisecond)
}

// mendTelegram counts only a fault that hit something.
func (c *chaos) mendTelegram() {
	if c.fault != nil {
		c.fault.Clear()
		c.faults += min(c.fault.Hits(), 1)
		c.fault = nil
	}
}

// playFor plays for a random time, up to most.
func (c *chaos) playFor(most time.Duration) {
	end := time.Now().Add(time.Duration(c.dice.Int64N(int64(most))))
	c.playUntil(func() bool { return time.Now().After(end) })
}

// playUntil is the owner at their phone. It gives up after two minutes without a new answer.
func (c *chaos) playUntil(done func() bool) bool {
	answers, progressed := len(c.answered), time.Now()
	for ; time.Since(progressed) < 2*time.Minute; time.Sleep(40 * time.Millisecond) {
		if time.Now().After(c.mendAt) {
			c.mendTelegram()
		}
		for _, m := range c.phone.Messages() {
			if chaosLasting(m) {
				c.look(m)
			}
		}
		if done() {
			return true
		}
		if len(c.answered) > answers {
			answers, progressed = len(c.answered), time.Now()
		}
	}
	return false
}

// look notes an answer, or taps a button. Nothing is tapped twice, so a lost tap shows.
func (c *chaos) look(m telegramtest.Message) {
	if !chaosAsks(m) {
		for _, match := range chaosAnswer.FindAllStringSubmatch(m.Text, -1) {
			c.answered[match[2]] = true
		}
		return
	}
	key := fmt.Sprint(m.Chat, m.ID, m.Buttons)
	if c.seenAt[key].IsZero() {
		c.seenAt[key] = time.Now()
	}
	// Each message has its own dice, so that the owner's timing does not disturb the faults.
	patience := time.Duration(rand.New(rand.NewPCG(c.seed, uint64(m.ID))).IntN(400)) * time.Millisecond
	labels, name := []string{"Continue", "Retry"}, ""
	if _, isCard := m.Button("Deny"); isCard {
		name = chaosNames(chaosCommand, m.Text)[0]
		labels = []string{"Allow", "Allow and continue"}
		switch c.plan[name].kind {
		case chaosDeny:
			labels, name = []string{"Deny"}, ""
		case chaosDawdle:
			patience += 2 * time.Second
		}
	}
	if c.tapped[key] || time.Since(c.seenAt[key]) < patience {
		return
	}
	for _, label := range labels {
		if _, ok := m.Button(label); ok {
			if name != "" {
				c.allow(name)
			}
			c.phone.Tap(m, label)
			c.tapped[key] = true
			c.taps++
		}
	}
}

func (c *chaos) unanswered() int { return c.sent - len(c.answered) }

// atRest says that nothing is under way which could still run a tool a second time.
func (c *chaos) atRest() (rests bool) {
	c.withStore(func(db *store.DB) error {
		backlogs, err1 := db.Backlogs()
		queues, err2 := db.ChatQueues()
		rests = len(backlogs)+len(queues) == 0
		return errors.Join(err1, err2)
	})
	return rests
}

// processes finds all that works inside this world, whether Conduit has a record of it or not.
func (c *chaos) processes() map[int]string {
	all, err := procfs.AllProcs()
	c.must(err)
	found := map[int]string{}
	for _, p := range all {
		if cwd, _ := p.Cwd(); strings.HasPrefix(cwd, c.root+"/") { // empty for one that has gone
			name, _ := p.Comm()
			found[p.PID] = fmt.Sprint(name, " (pid ", p.PID, ")")
		}
	}
	return found
}

// survivors names what has outlived the daemon, and ends it.
func (c *chaos) survivors() (names []string) {
	for pid, name := range c.processes() {
		names = append(names, name)
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have gone
	}
	return names
}

func (c *chaos) wholeChat() string {
	var lines []string
	for _, m := range c.phone.Messages() {
		if !m.Deleted {
			lines = append(lines, m.Time.Format("15:04:05.000 ")+m.String())
		}
	}
	return strings.Join(lines, "\n")
}
