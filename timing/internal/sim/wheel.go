package sim

import "math/bits"

// wheelCycles is how far ahead the wheel reaches. A wave due later goes round again.
const wheelCycles = 1 << 11

// queue is waves in order of arrival.
type queue struct{ head, tail *wave }

func (q *queue) push(w *wave) {
	w.next = nil
	if q.head == nil {
		q.head = w
	} else {
		q.tail.next = w
	}
	q.tail = w
}

func (q *queue) pop() *wave {
	w := q.head
	q.head = w.next
	return w
}

// wheel is the calendar of events: a queue for each coming cycle.
type wheel struct {
	now      int64
	pending  int
	occupied [wheelCycles / 64]uint64
	queues   [wheelCycles]queue
}

func (c *wheel) schedule(w *wave, at int64) {
	w.due = at
	slot := uint64(min(at, c.now+wheelCycles-1)) % wheelCycles
	c.queues[slot].push(w)
	c.occupied[slot/64] |= 1 << (slot % 64)
	c.pending++
}

// next advances to the earliest event, of which there must be one, and returns its wave.
func (c *wheel) next() *wave {
	for {
		slot := uint64(c.now) % wheelCycles
		q := &c.queues[slot]
		if q.head == nil {
			c.occupied[slot/64] &^= 1 << (slot % 64)
			c.now += int64(min(bits.TrailingZeros64(c.occupied[slot/64]>>(slot%64)), int(64-slot%64)))
			continue
		}
		w := q.pop()
		c.pending--
		if w.due <= c.now {
			return w
		}
		c.schedule(w, w.due)
	}
}
