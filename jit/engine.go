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
	events
	flavour // of the current call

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
	if err := e.prepare(g, false); err != nil {
		return false, err
	}
	e.fuel = fuel
	forgetShapes(g.Waves...)
	count, all := e.lineUp(g)
	done, err = e.rounds(g, count, all)
	e.endRun(g, done)
	e.age(fuel - e.fuel)
	return done, err
}

func (e *engine) RunRow(g *interp.Group, idRegister, count int, fuel int64) (begun int, done bool, err error) {
	if err := e.prepare(g, false); err != nil {
		return 1, false, err
	}
	start := e.placeOf(g.Waves[0])
	start.starts = uint32(idRegister) + 1
	link := e.linkTo(start)
	for _, w := range g.Waves {
		copy(w.Initial.VGPR[:], w.VGPR[:])
		copy(w.Initial.SGPR[:], w.SGPR[:])
	}
	forgetShapes(g.Waves...)
	e.linedUp = true
	for used := int64(0); ; g.ID[0]++ {
		e.lineUpAfresh(g, link, start.mode)
		e.fuel = fuel
		done, err = e.rounds(g, len(g.Waves), true)
		e.endRun(g, done)
		e.age(fuel - e.fuel)
		begun++
		used += fuel - e.fuel
		if !done || begun == count || used >= fuel {
			return begun, done, err
		}
	}
}

// lineUpAfresh gives a Turn at link to every wave of a group that generated code is to start.
func (e *engine) lineUpAfresh(g *interp.Group, link int32, mode uint32) {
	turns := e.header.Turns[:len(g.Waves)+1]
	if e.linedUp {
		turn := 0
		for _, w := range g.InTurn() {
			e.waves[turn], turns[turn].Wave = w, addressOf(w)
			turn++
		}
	}
	for i, w := range g.Waves {
		w.Status, w.Mode, w.Ticket, w.Arrival = interp.Running, mode, 0, 0
		turns[i].Link = link
	}
	turns[len(g.Waves)].Link, e.header.GroupID, e.linedUp = frame.Wrap, g.ID[0], false
}

// forgetShapes is for waves whose registers anything but generated code may have written.
func forgetShapes(waves ...*interp.Wave) {
	for _, w := range waves {
		clear(w.Shapes.Known[:])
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

// prepare points the frame at a group's memory, and chooses the code for its level.
func (e *engine) prepare(g *interp.Group, stepped bool) error {
	if len(g.Waves) > frame.MaxWaves {
		return &interp.Fault{Kind: interp.Unsupported, Group: g.ID, Lane: -1, Detail: "the workgroup has too many waves"}
	}
	if current := e.cache.current.Load(); current != e.generation {
		e.takeCounters()
		e.adopt(current)
	}
	if epoch := g.Memory.Epoch(); g.Memory != e.memory || epoch != e.epoch {
		e.memory, e.epoch = g.Memory, epoch
		for _, offset := range e.Sites {
			*e.site(offset) = frame.Site{}
		}
	}
	g.LDS = slices.Grow(g.LDS, access.LDSSlack)
	clear(g.LDS[len(g.LDS):][:access.LDSSlack])
	e.header.LDS, e.header.LDSSize = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(g.LDS)))), uint64(len(g.LDS))
	e.flavour = flavour{g.Level, stepped}
	if g.Level == interp.Everything {
		e.emptyBuffer()
	}
	return nil
}

// lineUp gives a Turn to each wave that can run. It reports whether generated code may release
// their barriers: no other wave is at one, and none is between a signal and its wait.
func (e *engine) lineUp(g *interp.Group) (count int, all bool) {
	all, e.linedUp = true, true
	for _, w := range g.InTurn() {
		switch w.Status {
		case interp.AtBarrier:
			all = false
		case interp.Ended:
		default:
			link := e.linkTo(e.placeOf(w))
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
		if err := e.runGenerated(turn); err != nil {
			return err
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

// runGenerated enters generated code at a turn, and serves its calls until it leaves.
func (e *engine) runGenerated(turn int) error {
	e.header.Cursor = e.cursor(turn)
	e.cache.host.enter(e.stubs.Enter, e.header)
	for e.header.Exit < 0 {
		callee, w := &e.Calls[^e.header.Exit], e.waves[e.turn()]
		e.serving.Start()
		err := e.serve(callee, w)
		if spent := e.serving.Stop(); spent > 0 {
			e.countCall(callee.Inst, spent)
		}
		if err != nil {
			e.sendEvents(w.Group, callee)
			e.uncountRest(callee)
			return err
		}
		e.cache.host.enter(e.stubs.Resume, e.header)
	}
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
	full := e.bufferIsFull() // which makes the first guard of every trace fail
	if full {
		e.sendEvents(w.Group, nil)
	}
	switch spent := e.header.Fuel < 0; {
	case link == frame.Dynamic:
		link = e.linkTo(e.placeOf(w))
	case !spent && !full, spent && e.visit(link).starts != 0: // a wave cannot be parked before it has its registers
		if link, _, err = e.miss(e.visit(link), w); err != nil {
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
