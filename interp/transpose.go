package interp

import "github.com/wavejit/wavejit/isa"

// loadTransposed reads a matrix in each group of lanes, row after row, and gives each lane a column.
// The groups are of 16 lanes in LDS, and of 8 in global memory. There only 32 lanes read, and in a
// wave64 the upper ones get the second half of each column.
func loadTransposed(in *Inst, w *Wave) error {
	a, rows := &w.Group.Workspace.Access, w.registers(&in.Dst, 0, int(in.Dst.Dwords))
	size, columns, readers := int(typeBits[in.Dst.Type]), 16, in.lanes()
	if in.Op == isa.LoadTr {
		columns, readers = 8, 32
	}
	written := 32 * len(rows) / size
	read := written * in.lanes() / readers
	a.reset(read * size / 8)
	in.formAddresses(w, a)
	if err := in.resolve(w, a, in.exec(w)&(1<<readers-1)); err != nil {
		return err
	}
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

func init() {
	executors[isa.DsReadTr] = loadTransposed
	executors[isa.LoadTr] = loadTransposed
}
