package instlog

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/interp"
)

// Header names the columns of the rows.
const Header = "dispatch,workgroup,wave,pc,exec,instruction,bytes,global,lds,scratch,cycle,done,compute_unit,level"

// appendRow adds the row of one of an event's instructions, up to the cells of its timing.
func (l *log) appendRow(rows []byte, group uint64, e *interp.Event, index int) []byte {
	in := &e.Insts[index]
	rows = fmt.Appendf(rows, "%d,%d,%d,%#x,%#x,%s,", l.work.Record.Index, group, e.Wave.Index, in.Offset(), e.Exec, l.text(in))
	if !in.Accesses() {
		return append(rows, ",,,"...)
	}
	return appendAccess(rows, e.Wave, in, e.Access())
}

func (l *log) text(in *interp.Inst) string {
	text, known := l.texts.Load(in.PC)
	if !known {
		text = strconv.Quote(in.String()) // It has no quotes or backslashes.
		l.texts.Store(in.PC, text)
	}
	return text.(string)
}

// appendAccess adds the size of each lane's access, and three lists of LANE:ADDRESS.
func appendAccess(row []byte, w *interp.Wave, in *interp.Inst, a *interp.Access) []byte {
	if in.Op.Samples() {
		return appendTexels(row, a)
	}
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
	list(private, ',', func(addr uint64) uint64 { return (addr-w.Scratch.Start)/uint64(4*in.WaveSize())*4 + addr&3 })
	return row
}

// appendTexels is appendAccess for a sampler, which lists a lane once for each of its texels.
func appendTexels(row []byte, a *interp.Access) []byte {
	var texels []string
	for part := range a.Parts() {
		for lanes := part.Global; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros64(lanes)
			texels = append(texels, fmt.Sprintf("%d:%#x", lane, part.Addr[lane]))
		}
	}
	return fmt.Appendf(row, "%d,%s,,", a.Bytes, strings.Join(texels, " "))
}
