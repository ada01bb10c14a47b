package opencl

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/runtime/internal/core/spin"
)

type commandKind uint32

const (
	commandNDRangeKernel     commandKind = 0x11f0
	commandTask              commandKind = 0x11f1
	commandReadBuffer        commandKind = 0x11f3
	commandWriteBuffer       commandKind = 0x11f4
	commandCopyBuffer        commandKind = 0x11f5
	commandReadImage         commandKind = 0x11f6
	commandWriteImage        commandKind = 0x11f7
	commandCopyImage         commandKind = 0x11f8
	commandCopyImageToBuffer commandKind = 0x11f9
	commandCopyBufferToImage commandKind = 0x11fa
	commandMapBuffer         commandKind = 0x11fb
	commandMapImage          commandKind = 0x11fc
	commandUnmapMemObject    commandKind = 0x11fd
	commandMarker            commandKind = 0x11fe
	commandReadBufferRect    commandKind = 0x1201
	commandWriteBufferRect   commandKind = 0x1202
	commandCopyBufferRect    commandKind = 0x1203
	commandUser              commandKind = 0x1204
	commandBarrier           commandKind = 0x1205
	commandMigrate           commandKind = 0x1206
	commandFillBuffer        commandKind = 0x1207
	commandFillImage         commandKind = 0x1208
)

// The program's own time counts as zero, so its simulated clock is the latest end that it has seen.
var (
	seen  float64
	epoch = time.Now()
)

func observe(seconds float64) { seen = max(seen, seconds) }

// hostClock returns the program's time in seconds: simulated, or real when timing is off.
func hostClock() float64 {
	if thePlatform.system.Timed() {
		return seen
	}
	return time.Since(epoch).Seconds()
}

// event is a command or a user event. It has a handle only if the program asked for one.
type event struct {
	counted
	context  *clContext
	queue    *queue // nil for a user event
	kind     commandKind
	status   status
	profiled bool
	// Until it runs, start is the earliest time at which it may.
	enqueued, start, end float64

	work func() status
	uses []object

	waiting   int  // for that many events
	doomed    bool // an event of its wait list failed
	followers []follower
	callbacks []eventCallback

	done    atomic.Bool   // it has ended, and its callbacks have run
	sleeper chan struct{} // closed when done
}

type follower struct {
	*event
	needsSuccess bool
}

type eventCallback struct {
	at       status
	function callback
	userData uintptr
}

func newEvent(c *clContext, q *queue, kind commandKind, initial status) *event {
	now := hostClock()
	return &event{context: c, queue: q, kind: kind, status: initial, enqueued: now, start: now,
		profiled: q != nil && q.properties&profiling != 0}
}

func (*event) invalid() status { return invalidEvent }

func (e *event) owner() object {
	if e.queue != nil {
		return e.queue
	}
	return e.context
}

// publish returns a handle that lasts at least until e is done, for its callbacks.
func (e *event) publish() handle {
	h := publish(e)
	hold(e.owner())
	hold(e)
	return h
}

func (e *event) destroy() { drop(e.owner()) }

// follow makes e wait for another event.
func (e *event) follow(before *event, needsSuccess bool) {
	if before.status > complete {
		e.waiting++
		before.followers = append(before.followers, follower{e, needsSuccess})
	} else {
		follower{e, needsSuccess}.learn(before)
	}
}

func (f follower) learn(ended *event) {
	f.start = max(f.start, ended.end)
	f.doomed = f.doomed || f.needsSuccess && ended.status < complete
}

// advance sets the status, and runs the callbacks that are due.
func (e *event) advance(to status) {
	e.status = to
	for {
		due := slices.IndexFunc(e.callbacks, func(c eventCallback) bool { return c.at >= e.status })
		if due < 0 {
			return
		}
		c := e.callbacks[due]
		e.callbacks = slices.Delete(e.callbacks, due, due+1)
		e.notify(c)
	}
}

func (e *event) notify(c eventCallback) {
	reported := c.at
	if e.status < complete {
		reported = e.status
	}
	c.function.run(uintptr(e.handle), uintptr(reported), c.userData)
}

func (e *event) finish(result status) {
	e.status = result
	for _, f := range e.followers {
		f.learn(e)
		if f.waiting--; f.waiting == 0 {
			f.queue.submit(f.event)
		}
	}
	e.followers = nil
	e.advance(result)
	e.done.Store(true)
	if e.sleeper != nil {
		close(e.sleeper)
	}
	if e.handle != 0 {
		drop(e)
	}
}

// wait returns when e is done. It polls first only if e is close, so as not to take a worker's core.
func (e *event) wait() {
	const near = 2
	if !e.done.Load() && e.queue != nil && e.queue.backlog <= near {
		unlocked(func() { spin.Until(e.done.Load) })
	}
	if !e.done.Load() {
		if e.sleeper == nil {
			e.sleeper = make(chan struct{})
		}
		sleeper := e.sleeper
		endWait := thePlatform.system.Stalls.Host.Wait(e.done.Load)
		unlocked(func() { <-sleeper })
		endWait()
	}
	observe(e.end)
}

func eventsOf(count uint32, first *handle) (events []*event) {
	check(count > 0, invalidValue)
	for _, h := range list(count, first, invalidValue) {
		events = append(events, lookup[*event](h, invalidEvent))
	}
	return events
}

func waitForEvents(count uint32, first *handle) {
	events := eventsOf(count, first)
	for _, e := range events {
		check(e.context == events[0].context, invalidContext)
	}
	for _, e := range events {
		e.wait()
	}
	for _, e := range events {
		check(e.status == complete, errorInWaitList)
	}
}

func createUserEvent(c *clContext) handle { return newEvent(c, nil, commandUser, submitted).publish() }

func setUserEventStatus(e *event, result status) {
	check(e.kind == commandUser, invalidEvent)
	check(result <= complete, invalidValue)
	check(e.status == submitted, invalidOperation)
	e.end = hostClock()
	e.finish(result)
}

func setEventCallback(e *event, at status, function callback, userData uintptr) {
	check(function != 0 && at >= complete && at <= submitted, invalidValue)
	if c := (eventCallback{at, function, userData}); at >= e.status {
		defer drop(hold(e))
		e.notify(c)
	} else {
		e.callbacks = append(e.callbacks, c)
	}
}

func (e *event) info() answers {
	var q handle
	if e.queue != nil {
		q = e.queue.handle
	}
	if e.status == complete {
		observe(e.end)
	}
	return answers{
		0x11d0: q,                // COMMAND_QUEUE
		0x11d1: e.kind,           // COMMAND_TYPE
		0x11d2: e.refs,           // REFERENCE_COUNT
		0x11d3: e.status,         // COMMAND_EXECUTION_STATUS
		0x11d4: e.context.handle, // CONTEXT
	}
}

func getEventProfilingInfo(e *event, name uint32, size uint64, to address, sizeOut *uint64) {
	check(e.profiled && e.status == complete, profilingInfoNotAvailable)
	nanoseconds := func(seconds float64) uint64 { return uint64(math.Round(seconds * 1e9)) }
	answers{
		0x1280: nanoseconds(e.enqueued), // QUEUED
		0x1281: nanoseconds(e.enqueued), // SUBMIT
		0x1282: nanoseconds(e.start),    // START
		0x1283: nanoseconds(e.end),      // END
	}.reply(name, size, to, sizeOut)
}
