package conduit

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	maxComputing  = 8
	maxUnattended = 4 // of those
	maxIdle       = 3 // besides the latest conversation's child
	maxChildren   = 16
)

// demand is what a conversation tells the pool about itself.
type demand struct {
	wantsSlot  bool
	unattended bool
	hasChild   bool      // one that is not being stopped
	idleSince  time.Time // set if the child could be stopped with no loss
	askedAt    time.Time // set if the child waits for the owner
}

type member struct {
	demand
	id       int64
	hasSlot  bool
	evicting bool // it has been told to give up its child
}

// pool shares the machine between conversations: slots to compute in, and room for children.
type pool struct {
	post func(id int64, f func(*conversation))

	mu      sync.Mutex
	members []*member // in the order in which they last asked for a slot
	latest  int64
	changed chan struct{} // closed and replaced at each report
}

func newPool(post func(int64, func(*conversation))) *pool {
	return &pool{post: post, changed: make(chan struct{})}
}

func (p *pool) setLatest(id int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = id
}

func (p *pool) isLatest(id int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest == id
}

func (p *pool) demandOf(id int64) demand {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.index(id); i >= 0 {
		return p.members[i].demand
	}
	return demand{}
}

// children counts the conversations that have a child.
func (p *pool) children() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.filter(func(m *member) bool { return m.hasChild }))
}

func (p *pool) index(id int64) int {
	return slices.IndexFunc(p.members, func(m *member) bool { return m.id == id })
}

// report records a conversation's demand and says whether it may compute. One that
// may not is woken when it may.
func (p *pool) report(id int64, s demand) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := &member{id: id}
	i := p.index(id)
	if i >= 0 {
		m = p.members[i]
	}
	if m.demand == s {
		return m.hasSlot
	}
	rejoins := i < 0 || s.wantsSlot && !m.wantsSlot
	if i >= 0 && (rejoins || s == demand{}) {
		p.members = slices.Delete(p.members, i, i+1)
	}
	if rejoins {
		p.members = append(p.members, m)
	}
	m.demand, m.evicting = s, false
	m.hasSlot = m.hasSlot && s.wantsSlot
	p.grant(m)
	p.evict()
	close(p.changed)
	p.changed = make(chan struct{})
	return m.hasSlot
}

// grant hands out the free slots in order, and wakes those that get one, but for the caller.
func (p *pool) grant(reporter *member) {
	computing := len(p.filter(func(m *member) bool { return m.hasSlot }))
	unattended := len(p.filter(func(m *member) bool { return m.hasSlot && m.unattended }))
	for _, m := range p.members {
		if m.wantsSlot && !m.hasSlot && computing < maxComputing && (!m.unattended || unattended < maxUnattended) {
			m.hasSlot = true
			if m.unattended {
				unattended++
			}
			computing++
			if m != reporter {
				p.post(m.id, wake)
			}
		}
	}
}

// evict stops the children that there is no room for: first those that have been idle longest, and
// then those that have waited longest for the owner.
func (p *pool) evict() {
	children := p.filter(func(m *member) bool { return m.hasChild && !m.evicting })
	idle := p.filter(func(m *member) bool { return !m.idleSince.IsZero() && !m.evicting && m.id != p.latest })
	asking := p.filter(func(m *member) bool { return !m.askedAt.IsZero() && !m.evicting })
	slices.SortFunc(idle, func(a, b *member) int { return a.idleSince.Compare(b.idleSince) })
	slices.SortFunc(asking, func(a, b *member) int { return a.askedAt.Compare(b.askedAt) })
	excess := len(children) - maxChildren
	idleCount := min(max(len(idle)-maxIdle, excess, 0), len(idle))
	askingCount := min(max(excess-idleCount, 0), len(asking))
	for _, m := range idle[:idleCount] {
		m.evicting = true
		p.post(m.id, (*conversation).stopIdleChild)
	}
	for _, m := range asking[:askingCount] {
		m.evicting = true
		p.post(m.id, (*conversation).stopAskingChild)
	}
}

func (p *pool) filter(keep func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !keep(m) })
}

// waitQuiet returns once no conversation computes or waits to.
func (p *pool) waitQuiet(ctx context.Context) {
	for ctx.Err() == nil {
		p.mu.Lock()
		busy, changed := slices.ContainsFunc(p.members, func(m *member) bool { return m.wantsSlot }), p.changed
		p.mu.Unlock()
		if !busy {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
