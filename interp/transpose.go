package interp

import "github.com/wavejit/wavejit/isa"

// loadTransposed reads a matrix in each group of lanes, row after row, and gives each lane a column.
// The groups are of 16 lanes in LDS, and of 8 in global memory. There only 32 lanes read, and in a
// wave64 the upper ones get the second half of each column.
func loadTransposed(in *Inst, w *Wave) error {
	if err := locateTransposed(in, w); err != nil {
		return err
	}
	a, rows := &w.Group.Workspace.Access, w.registers(&in.Dst, 0, int(in.Dst.Dwords))
	size, columns, readers := int(typeBits[in.Dst.Type]), pick(in.Op == isa.LoadTr, 8, 16), in.transposingLanes()
	written, read := 32*len(rows)/size, 8*a.Bytes/size
	loaded := w.Group.Workspace.rows[:dwords(a.Bytes)]
	a.read(w.Group, loaded, in.allLanes(), 0)
	for lane := range lanesOf(in.exec(w)) {
		for item := range written {
			element := (lane/readers*written+item)*columns + lane%columns
			from, offset := lane%readers/columns*columns+element/read, element%read*size
			pair := join(loaded[min(offset/32+1, len(loaded)-1)][from], loaded[offset/32][from])
			setBitsAt(rows, lane, uint(item*size), uint(size), uint32(pair>>(offset%32)))
		}
	}
	return nil
}

// transposingLanes returns how many lanes of a transposing load read memory.
func (in *Inst) transposingLanes() int { return pick(in.Op == isa.LoadTr, 32, in.lanes()) }

func locateTransposed(in *Inst, w *Wave) error {
	a, readers := &w.Group.Workspace.Access, in.transposingLanes()
	a.reset(4 * int(in.Dst.Dwords) * in.lanes() / readers)
	in.formAddresses(w, a)
	return in.resolve(w, a, in.exec(w)&(1<<readers-1))
}

func init() {
	executors[isa.DsReadTr] = loadTransposed
	executors[isa.LoadTr] = loadTransposed
}
