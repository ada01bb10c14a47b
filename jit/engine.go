package jit

import (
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
	reviews

	memory *interp.Memory // whose ranges the sites hold
	epoch  uint64

	waves   [frame.MaxWaves]*interp.Wave // of the round
	linedUp bool                         // lineUp has changed them
	parked  uint64                       // those of them that stopped short of a barrier
	fuel    int64                        // what is left beyond the frame's
	spare   *interp.Wave                 // for emulate
}

// NewEngine returns an engine for one thread.
func (c *Cache) NewEngine() interp.Engine {
	e := &engine{cache: c, stubs: &c.host.stubs}
	e.countdown, e.interval = c.policy.firstReview, c.policy.firstReview
	e.adopt(c.current.Load())
	return e
}

func (e *engine) Run(g *interp.Group, fuel int64) (done bool, err error) {
	if err := e.prepare(g); err != nil {
		return false, err
	}
	e.fuel = fuel
	count, all := e.lineUp(g)
	done, err = e.rounds(g, count, all)
	e.age(fuel - e.fuel)
	return done, err
}

func (e *engine) RunRow(g *interp.Group, idRegister, count int, fuel int64) (begun int, done bool, err error) {
	if err := e.prepare(g); err != nil {
		return 1, false, err
	}
	first := g.Waves[0]
	start := place{pc: first.PC, mode: first.Mode, starts: uint32(idRegister) + 1}
	link := e.linkTo(start)
	for i, w := range g.Waves {
		copy(w.Initial.VGPR[:], w.VGPR[:])
		copy(w.Initial.SGPR[:], w.SGPR[:])
		e.waves[i], e.header.Turns[i].Wave = w, addressOf(w)
	}
	for left := fuel; ; g.ID[0]++ {
		turns := e.header.Turns[:len(g.Waves)+1]
		for i, w := range g.Waves {
			w.Status, w.Mode, w.Ticket, w.Arrival = interp.Running, start.mode, 0, 0
			turns[i].Link = link
		}
		turns[len(g.Waves)].Link, e.header.GroupID, e.fuel, e.linedUp = frame.Wrap, g.ID[0], fuel, false
		done, err = e.rounds(g, len(g.Waves), true)
		e.age(fuel - e.fuel)
		if begun, left = begun+1, left-(fuel-e.fuel); !done || begun == count || left <= 0 {
			return begun, done, err
		}
		if e.linedUp { // a later round had fewer waves
			for i, w := range g.Waves {
				e.waves[i], e.header.Turns[i].Wave = w, addressOf(w)
			}
		}
	}
}

func addressOf(w *interp.Wave) uint64 { return uint64(uintptr(unsafe.Pointer(w))) }

// rounds is Run, once the first round has been lined up.
func (e *engine) rounds(g *interp.Group, count int, all bool) (done bool, err error) {
	for ; ; count, all = e.lineUp(g) {
		if count == 0 {
			if !g.ReleaseBarrier() {
				return true, nil
			}
			continue
		}
		if err := e.round(count, all); err != nil {
			return false, err
		}
		alive, asleep := e.settle(count)
		if all && alive == 0 {
			return true, nil
		}
		if released := g.ReleaseBarrier(); e.fuel <= 0 || asleep == count && !released {
			return g.Done(), nil
		}
	}
}

// prepare points the frame at a group's memory.
func (e *engine) prepare(g *interp.Group) error {
	if len(g.Waves) > frame.MaxWaves {
		return &interp.Fault{Kind: interp.Unsupported, Group: g.ID, Lane: -1, Detail: "the workgroup has too many waves"}
	}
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
	return nil
}

// lineUp gives a Turn to each wave that can run. It reports whether generated code may release
// their barriers: no other wave is at one, and none is between a signal and its wait.
func (e *engine) lineUp(g *interp.Group) (count int, all bool) {
	all, e.linedUp = true, true
	for _, w := range g.Waves {
		switch w.Status {
		case interp.AtBarrier:
			all = false
		case interp.Ended:
		default:
			link := e.linkTo(place{pc: w.PC, mode: w.Mode})
			w.Status, e.waves[count] = interp.Running, w
			e.header.Turns[count] = frame.Turn{Wave: addressOf(w), Link: link}
			all = all && w.Arrival == 0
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
		link = e.linkTo(place{pc: w.PC, mode: w.Mode})
	} else if v := e.visit(link); e.header.Fuel >= 0 || v.starts != 0 {
		if link, err = e.miss(v, w); err != nil {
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
func (e *engine) settle(count int) (alive, asleep int) {
	for i, w := range e.waves[:count] {
		switch {
		case w.Status == interp.Ended:
			continue
		case w.Status == interp.Sleeping:
			asleep++
		case e.parked>>i&1 == 0:
			w.Status = interp.AtBarrier
		}
		alive++
		w.PC = e.visit(e.header.Turns[i].Link).pc
	}
	return alive, asleep
}

// miss compiles the code that w has reached, or else interprets some of it. It returns the link at
// which w goes on.
func (e *engine) miss(v *visit, w *interp.Wave) (link int32, err error) {
	if w.PC = v.pc; v.starts != 0 {
		copy(w.VGPR[:], w.Initial.VGPR[:])
		w.SGPR, w.SCC = w.Initial.SGPR, 0
		w.SGPR[v.starts-1] = e.header.GroupID
	}
	if v.misses++; e.wantsVersion(v) {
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
	if w.Arrival != 0 {
		e.header.Wrap = e.stubs.Leave // only Group.ReleaseBarrier keeps track of signals
	}
	e.header.Fuel -= int64(len(insts))
	if at := (place{pc: w.PC, mode: w.Mode}); v.after == nil || v.after.place != at {
		v.after = e.visit(e.linkTo(at))
	}
	return v.after.link, nil
}
