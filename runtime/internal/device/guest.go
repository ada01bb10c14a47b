package device

import (
	"runtime"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/abi"
	"github.com/wavejit/wavejit/runtime/internal/memory"
)

// guest lends workgroups to the detailed model. It is kept from dispatch to dispatch, since a full
// GPU holds thousands of waves.
type guest struct {
	device *Device
	reader *memory.Reader
	idle   []*abi.Slot
	slots  map[*interp.Group]*abi.Slot

	plan    *abi.Plan
	stalled func()
}

// guests is the idle guests of a device.
type guests struct {
	mu   sync.Mutex
	idle []*guest
}

// lend readies the calling thread to run guest code until end. stalled, if not nil, is called when
// the workgroups seem to wait for others.
func (d *Device) lend(plan *abi.Plan, stalled func()) (g *guest) {
	d.guests.mu.Lock()
	if last := len(d.guests.idle) - 1; last >= 0 {
		g, d.guests.idle = d.guests.idle[last], d.guests.idle[:last]
	} else {
		g = &guest{device: d, reader: d.System.Space.NewReader(), slots: map[*interp.Group]*abi.Slot{}}
	}
	d.guests.mu.Unlock()
	g.plan, g.stalled = plan, stalled
	runtime.LockOSThread()
	interp.ResetFloatControl()
	return g
}

func (g *guest) end() {
	g.reader.Idle()
	runtime.UnlockOSThread()
	d := g.device
	d.guests.mu.Lock()
	defer d.guests.mu.Unlock()
	d.guests.idle = append(d.guests.idle, g)
}

func (g *guest) Start(number uint64) (*interp.Group, error) {
	if len(g.idle) == 0 {
		slot := &abi.Slot{}
		g.idle, g.slots[&slot.Group] = append(g.idle, slot), slot
	}
	slot := g.idle[len(g.idle)-1]
	if !slot.Fits(g.plan) {
		g.reader.Idle() // growing scratch frees the old
		if err := slot.Fit(g.plan, g.device.System.Space); err != nil {
			return nil, err
		}
	}
	g.idle = g.idle[:len(g.idle)-1]
	g.reader.Refresh()
	g.plan.Start(slot, g.plan.GroupID(number))
	return &slot.Group, nil
}

func (g *guest) Finish(group *interp.Group) { g.idle = append(g.idle, g.slots[group]) }

func (g *guest) Pause(stalled bool, wait func()) {
	if stalled && g.stalled != nil {
		g.stalled()
	}
	if wait != nil {
		g.reader.Idle()
		wait()
	}
	g.reader.Refresh()
}
