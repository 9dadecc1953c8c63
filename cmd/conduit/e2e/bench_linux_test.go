package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

// These are the measurements of docs/performance.md. Each fixes its own number of rounds,
// so `make bench` runs them with -benchtime 1x, on the built program.

// floor is Claude Code with no Conduit: turns go straight over its stdin.
type floor struct {
	*world
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (w *world) startFloor() *floor {
	f := &floor{world: w, cmd: w.command()}
	f.cmd.Path = claudetest.Program(w)
	f.cmd.Args = strings.Fields("claude -p --verbose --input-format stream-json --output-format stream-json --include-partial-messages --permission-mode default")
	in, err1 := f.cmd.StdinPipe()
	out, err2 := f.cmd.StdoutPipe()
	w.must(errors.Join(err1, err2, f.cmd.Start()))
	f.in, f.out = in, bufio.NewReader(out)
	return f
}

func (f *floor) turn(name string) {
	f.must(json.NewEncoder(f.in).Encode(map[string]any{"type": "user", "message": map[string]any{"role": "user", "content": "hello " + claudetest.Mark(name)}}))
	for {
		line, err := f.out.ReadString('\n')
		f.must(err)
		if strings.Contains(line, `"type":"result"`) {
			f.contains(line, claudetest.Answer(name))
			return
		}
	}
}

func (f *floor) stop() { f.must(errors.Join(f.in.Close(), f.cmd.Wait())) }

// timedChat runs from the message reaching Telegram to the answer reaching it.
func (w *world) timedChat(name string) time.Duration {
	began := time.Now()
	return w.chat(name).Time.Sub(began)
}

func medianMillis(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

func reportRatio(b *testing.B, ours, floors []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(ours), "ms")
	b.ReportMetric(medianMillis(floors), "floor-ms")
	b.ReportMetric(medianMillis(ours)/medianMillis(floors), "x-floor")
}

// settle lets the work that trails a turn end, so that it is not charged to the next.
func settle(d time.Duration) { time.Sleep(d) }

func BenchmarkWarmTurn(b *testing.B) {
	const rounds, warmUp = 80, 5
	for _, c := range []struct {
		name, settings string
		stored         int
		isReleased     bool
	}{
		{name: "default"},
		{name: "no sandbox", settings: "sandbox.enabled = false"},
		{name: "100,000 stored", stored: 100_000},
		{name: "0.1.0", isReleased: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b)
			w.configure(c.settings)
			if c.isReleased {
				w.program, w.createsDatabase = releasedProgram(b), true
			} else {
				w.storeHistory(c.stored)
			}
			w.start()
			bare := w.startFloor()
			defer bare.stop()
			var ours, floors, typing []time.Duration
			for i := range warmUp + rounds {
				settle(200 * time.Millisecond)
				began := time.Now()
				bare.turn(fmt.Sprint("f", i))
				floors = append(floors, time.Since(began))
				settle(200 * time.Millisecond)
				began = time.Now()
				ours = append(ours, w.timedChat(fmt.Sprint("m", i)))
				actions := w.phone.Calls("sendChatAction")
				typing = append(typing, actions[len(actions)-1].Time.Sub(began))
			}
			reportRatio(b, ours[warmUp:], floors[warmUp:])
			b.ReportMetric(medianMillis(typing[warmUp:]), "typing-ms")
		})
	}
}

// storeHistory leaves in the owner's conversation all that n answered messages leave.
func (w *world) storeHistory(n int) {
	at, now, text := store.Address{Channel: "telegram", Chat: fmt.Sprint(telegramtest.Owner)}, time.Now(), strings.Repeat("some earlier words ", 10)
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			c := store.Conversation{Address: at, Bound: true, ActiveAt: now}
			err := tx.AddConversation(&c)
			for i := 0; i < n && err == nil; i++ {
				id := fmt.Sprint("old", i)
				_, err = tx.AddReceipt(id)
				err = errors.Join(err,
					tx.AddInput(&store.Input{Conversation: c.ID, From: at, Message: id, Content: store.Content{Text: text}, State: store.Done, Turn: id, ReceivedAt: now}),
					tx.PutTurn(store.Turn{ID: id, Conversation: c.ID, To: at, Outcome: store.Answered, Answer: text, StartedAt: now}),
					tx.PutSent(store.Sent{At: at, Message: id, SentAt: now}),
					tx.AddExchange(&store.PastExchange{Asked: text, Answer: text, BeganAt: now}))
			}
			return errors.Join(err, tx.IndexExchanges())
		})
	})
}

func BenchmarkPromptBytes(b *testing.B) {
	w := newSandboxWorld(b)
	w.start()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(w.requestFor("a").conduitsBytes(b)), "bytes")
}

// BenchmarkQueueBehindATurn times how long it takes to store messages that have to wait.
func BenchmarkQueueBehindATurn(b *testing.B) {
	for _, count := range []int{100, 1000, 3000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b)
			w.start()
			w.ask("long", claudetest.Pause(nil))
			w.model.WaitSaw(b, claudetest.Mark("long"))
			began, before := time.Now(), w.daemonStat().CPUTime()
			for i := range count {
				w.phone.Say(fmt.Sprint("message ", i))
			}
			w.withStore(func(db *store.DB) error {
				w.until("every message to be queued", func() bool {
					backlogs, err := db.Backlogs()
					w.must(err)
					return backlogs[0].Queued == count
				})
				return nil
			})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(began).Seconds(), "s")
			b.ReportMetric(1000*(w.daemonStat().CPUTime()-before)/float64(count), "cpu-ms/message")
		})
	}
}

func BenchmarkFirstTurn(b *testing.B) {
	for _, after := range []string{"restart", "clear"} {
		b.Run(after, func(b *testing.B) {
			w := newWorld(b)
			w.start()
			w.chat("warm")
			var ours, floors []time.Duration
			for i := range 9 {
				began := time.Now()
				bare := w.startFloor()
				bare.turn(fmt.Sprint("f", i))
				floors = append(floors, time.Since(began))
				bare.stop()
				if after == "restart" {
					w.stop()
					w.start()
				} else {
					w.phone.Say("/clear")
				}
				settle(2 * time.Second) // as the owner types
				ours = append(ours, w.timedChat(fmt.Sprint("m", i)))
				settle(200 * time.Millisecond)
			}
			reportRatio(b, ours, floors)
		})
	}
}

func (w *world) daemonStat() procfs.ProcStat {
	p, err := procfs.NewProc(w.daemon.Process.Pid)
	w.must(err)
	stat, err := p.Stat()
	w.must(err)
	return stat
}

func (w *world) residentMiB() float64 { return float64(w.daemonStat().ResidentMemory()) / (1 << 20) }

func inTopic(n int) []telegramtest.Option {
	return []telegramtest.Option{telegramtest.InChat(telegramtest.Forum), telegramtest.InTopic(1000 + n)}
}

func BenchmarkTwentyConversationsThenIdle(b *testing.B) {
	const idle = time.Minute
	w := newWorld(b)
	w.start()
	for i := range 20 {
		w.chat(fmt.Sprint("m", i), inTopic(i)...)
	}
	settle(2 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(w.residentMiB(), "MiB")
	before := w.daemonStat().CPUTime()
	time.Sleep(idle)
	b.ReportMetric(100*(w.daemonStat().CPUTime()-before)/idle.Seconds(), "%-core-idle")
}

func BenchmarkFiftyConversationsAtOnce(b *testing.B) {
	w := newWorld(b)
	w.start()
	began, most := time.Now(), 0
	for i := range 50 {
		w.phone.Say(claudetest.Mark(fmt.Sprint("m", i)), inTopic(i)...)
	}
	w.withStore(func(db *store.DB) error {
		w.until("every answer", func() bool {
			children, err := db.Children()
			w.must(err)
			most = max(most, len(children))
			return len(slices.DeleteFunc(w.shown("answer-m"), func(m telegramtest.Message) bool { return len(m.Buttons) > 0 })) == 50
		})
		return nil
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(began).Seconds(), "s")
	b.ReportMetric(float64(most), "most-children")
}

// Every fortieth turn has a new child, which alternately resumes the session and starts one.
func BenchmarkTwoThousandTurns(b *testing.B) {
	w := newWorld(b)
	w.start()
	b.ReportMetric(0, "ns/op")
	for i := 1; i <= 2000; i++ {
		w.chat(fmt.Sprint("m", i))
		if i%40 == 0 {
			w.write(w.state+"/instructions.md", fmt.Sprint("Version ", i))
		}
		if i%80 == 0 {
			w.phone.Say("/clear")
		}
		if i%500 == 0 {
			b.ReportMetric(w.residentMiB(), fmt.Sprintf("MiB-at-%04d", i))
		}
	}
}
