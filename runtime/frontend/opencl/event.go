package opencl

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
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

func (k commandKind) direction() device.Direction {
	switch k {
	case commandReadBuffer, commandReadBufferRect, commandReadImage, commandMapBuffer, commandMapImage:
		return device.ToHost
	default:
		return device.ToDevice
	}
}

// event is a command or a user event. It has a handle only if the program asked for one.
type event struct {
	counted
	context  *clContext
	queue    *queue // nil for a user event
	kind     commandKind
	status   status
	profiled bool
	enqueued float64

	run    timeline.Command
	work   func() status
	needs  []*event // its wait list
	result status   // once it has ended on the timeline
	uses   []object

	callbacks []eventCallback
	awaited   atomic.Bool   // by a callback
	done      atomic.Bool   // it has ended, and its callbacks have run
	sleeper   chan struct{} // closed when done
}

type eventCallback struct {
	at       status
	function callback
	userData uintptr
}

func theTimeline() *timeline.Timeline { return thePlatform.system.Timeline }

func newEvent(c *clContext, q *queue, kind commandKind, initial status) *event {
	e := &event{context: c, queue: q, kind: kind, status: initial, profiled: q != nil && q.properties&profiling != 0}
	if e.profiled {
		e.enqueued = theTimeline().Now()
	}
	return e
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

// isDoomed reports whether an event of its wait list has failed.
func (e *event) isDoomed() bool {
	return slices.ContainsFunc(e.needs, func(before *event) bool { return before.result < complete })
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

func (e *event) finish() {
	e.advance(e.result)
	e.done.Store(true)
	if e.sleeper != nil {
		close(e.sleeper)
	}
	if e.handle != 0 {
		drop(e)
	}
}

// wait returns when e is done.
func (e *event) wait() {
	if e.done.Load() {
		return
	}
	defer thePlatform.system.Stalls.Host.Wait(e.done.Load)()
	if q := e.queue; q != nil {
		if !e.run.Over() {
			unlocked(func() { theTimeline().Await(e.run.Over) })
		}
		q.retireEnded(false)
	}
	if !e.done.Load() { // which is now up to the program's other threads, or its callbacks
		if e.sleeper == nil {
			e.sleeper = make(chan struct{})
		}
		sleeper := e.sleeper
		unlocked(func() { theTimeline().Outside(func() { <-sleeper }) })
	}
}

// currentStatus is for a program that asks.
func (e *event) currentStatus() status {
	if e.queue == nil || e.status <= complete {
		return e.status
	}
	defer drop(hold(e))
	if unlocked(func() { theTimeline().Look(&e.run, true) }); !e.run.Over() {
		return e.status
	}
	e.queue.retireEnded(false)
	return e.result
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
	e.result = result
	theTimeline().End(&e.run)
	e.finish()
}

func setEventCallback(e *event, at status, function callback, userData uintptr) {
	check(function != 0 && at >= complete && at <= submitted, invalidValue)
	if c := (eventCallback{at, function, userData}); at >= e.status {
		defer drop(hold(e))
		e.notify(c)
	} else {
		e.callbacks = append(e.callbacks, c)
		if e.awaited.Store(true); e.queue != nil && e.run.Over() {
			go e.queue.retireInBackground()
		}
	}
}

func getEventInfo(e *event, name uint32, size uint64, to address, sizeOut *uint64) {
	const executionStatus = 0x11d3
	var q handle
	if e.queue != nil {
		q = e.queue.handle
	}
	info := answers{
		0x11d0: q,                // COMMAND_QUEUE
		0x11d1: e.kind,           // COMMAND_TYPE
		0x11d2: e.refs,           // REFERENCE_COUNT
		0x11d4: e.context.handle, // CONTEXT
	}
	if name == executionStatus {
		info[name] = e.currentStatus()
	}
	info.reply(name, size, to, sizeOut)
}

func getEventProfilingInfo(e *event, name uint32, size uint64, to address, sizeOut *uint64) {
	check(e.profiled && e.currentStatus() == complete, profilingInfoNotAvailable)
	nanoseconds := func(seconds float64) uint64 { return uint64(math.Round(seconds * 1e9)) }
	answers{
		0x1280: nanoseconds(e.enqueued),  // QUEUED
		0x1281: nanoseconds(e.enqueued),  // SUBMIT
		0x1282: nanoseconds(e.run.Start), // START
		0x1283: nanoseconds(e.run.End),   // END
	}.reply(name, size, to, sizeOut)
}
