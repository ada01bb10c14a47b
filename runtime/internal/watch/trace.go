package watch

import (
	"fmt"
	"io"
	"math/bits"
	"strconv"
	"sync"

	"github.com/wavejit/wavejit/interp"
)

// TraceHeader names the columns of the rows that a Tracer writes.
const TraceHeader = "dispatch,workgroup,wave,pc,exec,instruction,bytes,global,lds,scratch"

// Tracer writes a CSV row for each instruction of some workgroups of one dispatch. The rows of a
// workgroup are in the order in which they ran.
type Tracer struct {
	Program  *interp.Program
	Dispatch int
	// Wanted returns the number of a workgroup, and whether to trace it.
	Wanted func(id [3]uint32) (number uint64, wanted bool)
	// Out gets whole rows in each Write.
	Out io.Writer

	mu    sync.Mutex
	slots []*traceSlot
	err   error
	texts sync.Map // PC to the instruction's cell
}

type traceSlot struct{ rows []byte }

// NewStep returns an interp.Watch.Step for one slot.
func (t *Tracer) NewStep() func(*interp.Wave, *interp.Inst, uint64) {
	const bufferSize = 16 << 10
	slot := &traceSlot{}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slots = append(t.slots, slot)
	return func(w *interp.Wave, in *interp.Inst, exec uint64) {
		group, wanted := t.Wanted(w.Group.ID)
		if !wanted {
			return
		}
		row := fmt.Appendf(slot.rows, "%d,%d,%d,%#x,%#x,%s,", t.Dispatch, group, w.Index, in.PC-t.Program.Code.Start, exec, t.text(in))
		slot.rows = append(t.appendAccess(row, w, in), '\n')
		if len(slot.rows) > bufferSize || w.Status == interp.Ended {
			t.flush(slot)
		}
	}
}

func (t *Tracer) text(in *interp.Inst) string {
	text, known := t.texts.Load(in.PC)
	if !known {
		text = strconv.Quote(in.String()) // It has no quotes or backslashes.
		t.texts.Store(in.PC, text)
	}
	return text.(string)
}

// appendAccess adds the size of each lane's access, and three lists of LANE:ADDRESS.
func (t *Tracer) appendAccess(row []byte, w *interp.Wave, in *interp.Inst) []byte {
	a := &w.Group.Workspace.Access
	if a.Global|a.LDS == 0 {
		return append(row, ",,,"...)
	}
	var private uint64
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		if lane := bits.TrailingZeros64(lanes); w.Scratch.Holds(a.Addr[lane], 1) {
			private |= 1 << lane
		}
	}
	row = strconv.AppendInt(row, int64(a.Bytes), 10)
	list := func(lanes uint64, separator byte, address func(uint64) uint64) {
		if lanes == 0 && separator == ',' {
			row = append(row, separator)
		}
		for ; lanes != 0; lanes, separator = lanes&(lanes-1), ' ' {
			lane := bits.TrailingZeros64(lanes)
			row = append(strconv.AppendInt(append(row, separator), int64(lane), 10), ":0x"...)
			row = strconv.AppendUint(row, address(a.Addr[lane]), 16)
		}
	}
	list(a.Global&^private, ',', func(addr uint64) uint64 { return addr })
	list(a.LDS, ',', func(offset uint64) uint64 { return offset })
	if in.Mem.Pair {
		list(a.LDS, ' ', func(offset uint64) uint64 { return uint64(uint32(offset) + uint32(in.Mem.Offset2-in.Mem.Offset)) })
	}
	list(private, ',', func(addr uint64) uint64 { return (addr-w.Scratch.Start)/uint64(4*t.Program.Lanes)*4 + addr&3 })
	return row
}

func (t *Tracer) flush(slot *traceSlot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil && len(slot.rows) > 0 {
		_, t.err = t.Out.Write(slot.rows)
	}
	slot.rows = slot.rows[:0]
}

// Finish writes what is left once no wave runs, and returns the first error in writing.
func (t *Tracer) Finish() error {
	for _, slot := range t.slots {
		t.flush(slot)
		slot.rows = nil
	}
	return t.err
}
