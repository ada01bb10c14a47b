package jit

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

// engine runs groups in rounds. In a round, each wave that can run does so until a barrier or its
// end. Generated code goes from wave to wave, and from round to round, by itself.
type engine struct {
	cache *Cache
	stubs *frame.Stubs
	links
	counts

	memory *interp.Memory // whose ranges the sites hold
	epoch  uint64

	waves  [frame.MaxWaves]*interp.Wave // of the round
	parked uint64                       // those of them that stopped short of a barrier
	fuel   int64                        // what is left beyond the frame's
	spare  *interp.Wave                 // for emulate
}

// NewEngine returns an engine for one thread.
func (c *Cache) NewEngine() interp.Engine {
	e := &engine{cache: c, stubs: &c.host.stubs}
	e.adopt(c.current.Load())
	return e
}

func (e *engine) Run(g *interp.Group, fuel int64) (done bool, err error) {
	if len(g.Waves) > frame.MaxWaves {
		return false, &interp.Fault{Kind: interp.Unsupported, Group: g.ID, Lane: -1, Detail: "the workgroup has too many waves"}
	}
	e.prepare(g)
	for e.fuel = fuel; ; {
		count, all := e.lineUp(g)
		if count == 0 {
			if !g.ReleaseBarrier() {
				return true, nil
			}
			continue
		}
		if err := e.round(count, all); err != nil {
			return false, err
		}
		running, asleep, waiting := e.settle(count)
		switch {
		case all && running+asleep+waiting == 0:
			runtime.KeepAlive(e.generation)
			return true, nil
		case e.fuel <= 0 || asleep == count:
			return g.Done(), nil
		}
	}
}

// prepare points the frame at a group's memory.
func (e *engine) prepare(g *interp.Group) {
	if current := e.cache.current.Load(); current != e.generation {
		e.retire()
		e.adopt(current)
	}
	if epoch := g.Memory.Epoch(); g.Memory != e.memory || epoch != e.epoch {
		e.memory, e.epoch = g.Memory, epoch
		for _, offset := range e.sites {
			*e.site(offset) = frame.Site{}
		}
	}
	g.LDS = slices.Grow(g.LDS, access.LDSSlack)
	e.header.LDS, e.header.LDSSize = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(g.LDS)))), uint64(len(g.LDS))
}

// lineUp gives a Turn to each wave that can run. It reports whether no other wave is at a barrier.
func (e *engine) lineUp(g *interp.Group) (count int, all bool) {
	all = true
	for _, w := range g.Waves {
		switch w.Status {
		case interp.AtBarrier:
			all = false
		case interp.Ended:
		default:
			link := e.linkTo(place{w.PC, w.Mode})
			w.Status, e.waves[count] = interp.Running, w
			e.header.Turns[count] = frame.Turn{Wave: uint64(uintptr(unsafe.Pointer(w))), Link: link}
			count++
		}
	}
	e.header.Turns[count] = frame.Turn{Link: frame.Wrap}
	return count, all
}

// round runs the waves that are lined up. If they are all the group has, it goes on through their
// barriers until one of them ends or is parked.
func (e *engine) round(count int, all bool) error {
	e.parked, e.header.Wrap, e.header.Fuel = 0, e.stubs.Leave, 0
	if all {
		e.header.Wrap = e.stubs.Restart
	}
	e.refuel()
	for turn := 0; turn < count; {
		e.header.Cursor = e.cursor(turn)
		enter(e.stubs.Enter, e.header)
		for e.header.Exit < 0 {
			if err := e.serve(&e.calls[^e.header.Exit], e.waves[e.turn()]); err != nil {
				return err
			}
			enter(e.stubs.Resume, e.header)
		}
		if turn = e.turn(); turn == count {
			break
		}
		stopped, err := e.takeOver(turn)
		if err != nil {
			return err
		}
		if stopped {
			turn++
		}
		if turn == count && e.header.Wrap == e.stubs.Restart {
			turn = 0
		}
	}
	e.fuel += e.header.Fuel
	return nil
}

func (e *engine) cursor(turn int) uint64 {
	return uint64(uintptr(unsafe.Pointer(&e.header.Turns[turn])))
}

func (e *engine) turn() int { return int(e.header.Cursor-e.cursor(0)) / int(frame.TurnBytes) }

// refuel starts a turn's allowance.
func (e *engine) refuel() {
	e.fuel += e.header.Fuel
	e.header.Fuel = min(max(e.fuel, 1), e.cache.policy.longestTurn)
	e.fuel -= e.header.Fuel
}

// takeOver handles a wave that generated code could not take further. It leaves in the wave's Turn
// where to go on, and reports whether its turn is over.
func (e *engine) takeOver(turn int) (stopped bool, err error) {
	w, link := e.waves[turn], e.header.Exit
	if link == frame.Dynamic {
		link = e.linkTo(place{w.PC, w.Mode})
	} else if e.header.Fuel >= 0 {
		if link, err = e.miss(e.visit(link), w); err != nil {
			return false, err
		}
	}
	e.header.Turns[turn].Link = link
	switch {
	case w.Status == interp.AtBarrier:
		w.Status = interp.Running // until the round is settled
		if e.header.Fuel >= 0 {
			return true, nil
		}
	case w.Status == interp.Running && e.header.Fuel >= 0:
		return false, nil
	case w.Status != interp.Ended:
		e.parked |= 1 << turn
	}
	e.header.Wrap = e.stubs.Leave
	e.refuel()
	return true, nil
}

// settle brings the PC and the status of each wave of the round up to date, and counts them.
func (e *engine) settle(count int) (running, asleep, waiting int) {
	for i, w := range e.waves[:count] {
		switch {
		case w.Status == interp.Ended:
			continue
		case w.Status == interp.Sleeping:
			asleep++
		case e.parked>>i&1 == 1:
			running++
		default:
			w.Status = interp.AtBarrier
			waiting++
		}
		w.PC = e.visit(e.header.Turns[i].Link).pc
	}
	return running, asleep, waiting
}

// miss compiles the code that w has reached, or else interprets some of it. It returns the link at
// which w goes on.
func (e *engine) miss(v *visit, w *interp.Wave) (link int32, err error) {
	w.PC = v.pc
	versions := int(v.count.Load())
	if v.misses++; versions > len(v.chain) || versions >= 0 && e.cache.worthCompiling(versions, v.misses) {
		if linked, err := e.compile(v, w); linked || err != nil {
			return v.link, err
		}
	}
	if v.insts == nil {
		block, err := e.cache.program.BlockAt(w)
		if err != nil {
			return 0, err
		}
		v.insts = block.Insts
	}
	insts := v.insts
	if v.count.Load() == interpretedOnly {
		insts = insts[:1]
	} else {
		e.cache.credit.Add(int64(len(insts)))
	}
	for i := range insts {
		if err := insts[i].Execute(w); err != nil {
			e.countPartial(insts[:i])
			return 0, err
		}
	}
	e.countInterpreted(v, insts)
	if w.Ticket != 0 {
		e.header.Wrap = e.stubs.Leave // only Group.ReleaseBarrier takes tickets back
	}
	e.header.Fuel -= int64(len(insts))
	if at := (place{w.PC, w.Mode}); v.after == nil || v.after.place != at {
		v.after = e.visit(e.linkTo(at))
	}
	return v.after.link, nil
}
