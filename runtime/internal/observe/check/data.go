package check

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Stores of the same value do not race, so each touch that writes has its data.

func isVectorStore(in *interp.Inst) bool { return in.Op == isa.Store && in.Src[0].Kind == isa.Vector }

// reserveLines adds some to a slice. A lane that a range check cut short may run into a spare one after them.
func reserveLines(room *[]line, count int) []line {
	used := len(*room)
	*room = slices.Grow(*room, count+1)[:used+count]
	return (*room)[used:]
}

// layOutData returns what a write stored in each piece, in lines that it adds to room.
func (t *thread) layOutData(room *[]line, g *group, e *interp.Event, u *touch, f *footprint, half int) []line {
	data := reserveLines(room, len(f.pieces))
	if in := e.Last(); isVectorStore(in) {
		bytes := int(in.Mem.Bytes)
		dwords := (bytes + 3) / 4
		for k := range dwords {
			f.scatter(data[:len(data)+1], e.Stored(half*dwords+k, &t.row), k, bytes)
		}
		return data
	}
	for i, p := range f.pieces { // only the interpreter runs the others, so memory still has it
		for start, end := range eachRun(p.mask) {
			addr := (u.base+p.line)*lineBytes + uint64(start)
			if u.lds {
				copy(data[i][start:end], g.of.LDS[addr:])
			} else {
				copy(data[i][start:end], interp.HostBytes(addr, uint64(end-start)))
			}
		}
	}
	return data
}
