//go:build linux

package hsa

import (
	"context"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// promptCopy is the largest copy that costs less than handing it to another thread.
const promptCopy = 256 << 10

// transfer is a command for a copy engine.
type transfer struct {
	move     func()
	bytes    uint64
	route    timing.Route
	to, from *agent
	engine   *timeline.Engine
}

// route chooses the way and the engine from where the memory is, or else from the agents named.
func (r *Runtime) route(t *transfer, dst, src uint64, to, from *agent) {
	if b := r.blockAt(dst); b != nil {
		to = b.pool.owner
	}
	if b := r.blockAt(src); b != nil {
		from = b.pool.owner
	}
	t.connect(to, from)
}

func (t *transfer) connect(to, from *agent) {
	t.to, t.from, t.route, t.engine = to, from, timing.HostLink, &to.engines[0]
	switch {
	case to.device == nil:
		t.engine = &from.engines[1]
	case to == from:
		t.route = timing.InDevice
	case from.device != nil:
		t.route = timing.PeerLink
	}
}

func (r *Runtime) commandFor(t *transfer) *command {
	c := &command{}
	c.Run = func() { r.sys.Space.Write(t.move) }
	c.Brief, c.Engine, c.Done = t.bytes <= promptCopy, t.engine, c.complete
	c.Cost = r.sys.CopyCost(t.route, t.bytes, t.to.device, t.from.device)
	return c
}

// performNow runs t while the host waits.
func (r *Runtime) performNow(t *transfer) status {
	r.sys.Timeline.NewLane().Do(context.Background(), &r.commandFor(t).Command)
	return success
}

// submit runs t once the signals in after have reached zero.
func (r *Runtime) submit(t *transfer, after []uint64, completion uint64) status {
	return r.submitCopy(r.commandFor(t), after, completion)
}

func (r *Runtime) submitCopy(c *command, after []uint64, completion uint64) status {
	if c.completion = r.signal(completion); c.completion == nil && completion != 0 {
		return errInvalidSignal
	}
	for _, handle := range after {
		s := r.signal(handle)
		if s == nil {
			return errInvalidSignal
		}
		c.conditions, c.Ready = append(c.conditions, finished(s)), c.conditionsMet
	}
	c.prepare(r)
	r.sys.Timeline.NewLane().Submit(&c.Command)
	return success
}

func (r *Runtime) linearCopy(dst, src, size uint64, to, from *agent) *transfer {
	if size > 0 && (!r.exists(dst, size) || !r.exists(src, size)) {
		return nil
	}
	t := &transfer{bytes: size, move: func() { move(dst, src, size) }}
	r.route(t, dst, src, to, from)
	return t
}

func move(dst, src, size uint64) { copy(interp.HostBytes(dst, size), interp.HostBytes(src, size)) }

func (r *Runtime) copyNow(dst, src, size uint64) status {
	t := r.linearCopy(dst, src, size, r.agents[0], r.agents[0])
	if t == nil {
		return errInvalidArgument
	}
	return r.performNow(t)
}

func (r *Runtime) copyAsync(dst, dstAgent, src, srcAgent, size uint64, count uint32, after ptr[uint64], completion uint64) status {
	to, from := r.agent(dstAgent), r.agent(srcAgent)
	if to == nil || from == nil {
		return errInvalidAgent
	}
	t := r.linearCopy(dst, src, size, to, from)
	if t == nil {
		return errInvalidArgument
	}
	return r.submit(t, after.slice(uint64(count)), completion)
}

// pitched has the layout of hsa_pitched_ptr_t.
type pitched struct{ base, pitch, slice uint64 }

func (p pitched) address(x, y, z uint32) uint64 {
	return p.base + uint64(x) + uint64(y)*p.pitch + uint64(z)*p.slice
}

func (r *Runtime) copyRectangle(
	dst ptr[pitched], dstOffset ptr[[3]uint32], src ptr[pitched], srcOffset, extent ptr[[3]uint32],
	handle uint64, direction, count uint32, after ptr[uint64], completion uint64,
) status {
	const toDevice, fromDevice = 1, 2 // the bits of hsa_amd_copy_direction_t
	gpu := r.gpu(handle)
	switch {
	case gpu == nil:
		return errInvalidAgent
	case dst == 0 || dstOffset == 0 || src == 0 || srcOffset == 0 || extent == 0:
		return errInvalidArgument
	}
	size := *extent.at()
	bytes := uint64(size[0]) * uint64(size[1]) * uint64(size[2])
	corner := func(p pitched, offset [3]uint32) (pitched, bool) {
		p.base = p.address(offset[0], offset[1], offset[2])
		return p, bytes == 0 || r.exists(p.base, p.address(size[0], size[1]-1, size[2]-1)-p.base)
	}
	to, toExists := corner(*dst.at(), *dstOffset.at())
	from, fromExists := corner(*src.at(), *srcOffset.at())
	if !toExists || !fromExists {
		return errInvalidArgument
	}
	t := &transfer{bytes: bytes, move: func() {
		for z := range size[2] {
			for y := range size[1] {
				move(to.address(0, y, z), from.address(0, y, z), uint64(size[0]))
			}
		}
	}}
	end := func(bit uint32) *agent {
		if direction&bit != 0 {
			return gpu
		}
		return r.agents[0]
	}
	r.route(t, to.base, from.base, end(toDevice), end(fromDevice))
	return r.submit(t, after.slice(uint64(count)), completion)
}

func (r *Runtime) fill(addr ptr[uint32], value uint32, count uint64) status {
	b := r.blockAt(uint64(addr))
	if b == nil || addr%4 != 0 || count > (b.End-uint64(addr))/4 {
		return errInvalidArgument
	}
	return r.performNow(&transfer{bytes: 4 * count, route: timing.Fill, to: b.pool.owner, from: b.pool.owner, engine: &b.pool.owner.engines[0], move: func() {
		words := addr.slice(count)
		for i := range words {
			words[i] = value
		}
	}})
}

func (r *Runtime) copyEngines(dstAgent, srcAgent uint64, out ptr[uint32]) status {
	to := r.agent(dstAgent)
	if to == nil || r.agent(srcAgent) == nil {
		return errInvalidAgent
	}
	if to.device == nil {
		return out.set(1 << 1)
	}
	return out.set(1 << 0)
}
