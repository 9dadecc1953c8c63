package conduit

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

// watchedPool records which conversations the pool has woken.
func watchedPool() (p *pool, woken *[]int64) {
	woken = new([]int64)
	return newPool(func(id int64, _ func(*conversation)) { *woken = append(*woken, id) }), woken
}

func TestSlotsGoInOrderAndUnattendedJobsLeaveRoomForTheOwner(t *testing.T) {
	p, woken := watchedPool()
	var granted []int64
	for id := range int64(12) {
		if p.report(id, demand{wantsSlot: true, unattended: id < 6}) {
			granted = append(granted, id)
		}
	}
	if want := []int64{0, 1, 2, 3, 6, 7, 8, 9}; !slices.Equal(granted, want) {
		t.Fatalf("granted %v, not %v", granted, want)
	}
	p.report(6, demand{hasChild: true, askedAt: time.Now()}) // waits for the owner
	if p.report(6, demand{hasChild: true, wantsSlot: true}) {
		t.Error("an answered turn jumped the queue")
	}
	p.report(0, demand{})
	p.report(7, demand{})
	p.report(8, demand{})
	if want := []int64{10, 4, 11, 6}; !slices.Equal(*woken, want) {
		t.Errorf("woke %v, not %v", *woken, want)
	}
}

func TestTheOldestIdleChildrenGoButNeverTheLatest(t *testing.T) {
	p, woken := watchedPool()
	p.setLatest(1)
	for id := int64(1); id <= 6; id++ {
		p.report(id, demand{hasChild: true, idleSince: time.Unix(id, 0)})
	}
	if want := []int64{2, 3}; !slices.Equal(*woken, want) {
		t.Errorf("stopped %v, not %v", *woken, want)
	}
}

func TestPastSixteenChildrenIdleOnesGoAndThenTheOldestRequestLapses(t *testing.T) {
	stopped := map[int64]uintptr{}
	p := newPool(func(id int64, f func(*conversation)) { stopped[id] = reflect.ValueOf(f).Pointer() })
	p.report(100, demand{hasChild: true, idleSince: time.Unix(99, 0)})
	for id := int64(1); id <= maxChildren+1; id++ {
		p.report(id, demand{hasChild: true, askedAt: time.Unix(id, 0)})
	}
	want := map[int64]uintptr{
		100: reflect.ValueOf((*conversation).stopIdleChild).Pointer(),
		1:   reflect.ValueOf((*conversation).stopAskingChild).Pointer(),
	}
	if !reflect.DeepEqual(stopped, want) {
		t.Errorf("stopped %v, not %v", stopped, want)
	}
}
