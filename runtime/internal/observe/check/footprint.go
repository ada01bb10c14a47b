package check

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
)

// Memory is followed in lines, for which one word has a bit for each byte.
const (
	lineBytes = 64
	allLanes  = ^uint64(0)
)

// line is the contents of one.
type line [lineBytes]byte

// piece is some bytes of the line with that number, which counts from a base.
type piece struct{ line, mask uint64 }

// footprint is the bytes that an access touches. A line may have several pieces.
type footprint struct {
	pieces     []piece
	hash       uint64
	start, end uint64 // bounds on its bytes, counting from the base
	kept       bool   // it will not change

	// If the pieces' lines are laid end to end, each of the lanes has its bytes at its place. In a
	// dense footprint each lane's dword follows the last's.
	lanes uint64
	place [interp.MaxLanes]uint16
	dense bool
}

func eachBit(mask uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := mask; rest != 0 && yield(bits.TrailingZeros64(rest)); {
			rest &= rest - 1
		}
	}
}

// run returns a mask of count bits from the first, or of those that fit.
func run(first, count uint64) uint64 { return (uint64(1)<<count - 1) << first }

func mix(hash, value uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash = (hash ^ value) * odd
	return hash ^ hash>>29
}

// set makes f the footprint of some lanes of an access, with shift added to their addresses.
func (f *footprint) set(a *interp.Access, lanes, shift uint64) {
	pieces, last := f.pieces[:0], -1
	for rest := lanes; rest != 0; rest &= rest - 1 {
		lane := bits.TrailingZeros64(rest)
		addr, size := a.Addr[lane]+shift, a.Size(lane)
		number, within := uint64(int64(addr)>>6), addr%lineBytes
		if last >= 0 && pieces[last].line == number {
			pieces[last].mask |= run(within, size)
		} else {
			pieces, last = append(pieces, piece{number, run(within, size)}), last+1
		}
		f.place[lane] = uint16(last*lineBytes + int(within))
		if within+size > lineBytes {
			pieces, last = append(pieces, piece{number + 1, run(0, within+size-lineBytes)}), last+1
		}
	}
	f.pieces, f.lanes, f.dense, f.hash = pieces, lanes, false, 0
	start, end := int64(math.MaxInt64), int64(math.MinInt64) // lanes may lie before a shape's origin
	for _, p := range pieces {
		f.hash = mix(f.hash+p.line, p.mask)
		at := int64(p.line) * lineBytes
		start, end = min(start, at+int64(bits.TrailingZeros64(p.mask))), max(end, at+int64(bits.Len64(p.mask)))
	}
	f.start, f.end = uint64(start), uint64(end)
}

// keep returns a lasting copy, for an access of so many bytes a lane.
func (f *footprint) keep(bytes int, reads bool) *footprint {
	kept := *f
	kept.pieces, kept.kept = nil, true
	at := map[uint64]int{}
	for _, p := range f.pieces {
		if i, seen := at[p.line]; seen && reads { // only data needs its places
			kept.pieces[i].mask |= p.mask
		} else {
			at[p.line], kept.pieces = len(kept.pieces), append(kept.pieces, p)
		}
	}
	kept.dense = bytes == 4 && f.lanes&(f.lanes+1) == 0
	for lane := range eachBit(f.lanes) {
		kept.dense = kept.dense && f.place[lane] == f.place[0]+4*uint16(lane)
	}
	return &kept
}

// scatter puts one dword of each lane's data, or its low bytes, in the lines of the pieces.
func (f *footprint) scatter(lines []line, row *interp.Row, dword, bytes int) {
	to := unsafe.Slice(&lines[0][0], len(lines)*lineBytes)[4*dword:]
	if f.dense {
		copy(to[f.place[0]:], unsafe.Slice((*byte)(unsafe.Pointer(row)), 4*bits.OnesCount64(f.lanes)))
		return
	}
	for rest := f.lanes; rest != 0; rest &= rest - 1 {
		switch lane := bits.TrailingZeros64(rest); bytes {
		case 1:
			to[f.place[lane]] = byte(row[lane])
		case 2:
			binary.LittleEndian.PutUint16(to[f.place[lane]:], uint16(row[lane]))
		default:
			binary.LittleEndian.PutUint32(to[f.place[lane]:], row[lane])
		}
	}
}

// eachRun yields the start and the end of each run of ones in a mask.
func eachRun(mask uint64) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for rest := mask; rest != 0; {
			start := bits.TrailingZeros64(rest)
			length := bits.TrailingZeros64(^(rest >> start))
			if !yield(start, start+length) {
				return
			}
			rest &^= run(uint64(start), uint64(length))
		}
	}
}

// take copies some bytes of another line.
func (l *line) take(from *line, mask uint64) {
	if mask == allLanes {
		*l = *from
		return
	}
	for start, end := range eachRun(mask) {
		copy(l[start:end], from[start:end])
	}
}

// differences returns those of some bytes in which two lines differ.
func (l *line) differences(other *line, mask uint64) (differing uint64) {
	const low7, high, gather = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080, 0x0002040810204081
	for at := 0; at < lineBytes; at += 8 {
		x := binary.LittleEndian.Uint64(l[at:]) ^ binary.LittleEndian.Uint64(other[at:])
		nonzero := (x&low7 + low7 | x) & high // the top bit of each such byte
		differing |= nonzero * gather >> 56 << at
	}
	return differing & mask
}

// shapeKey is what decides the footprint of an access that has a shape.
type shapeKey struct {
	passage *interp.Passage
	exec    uint64
	within  uint8 // the origin's place in its line
}

// shapes remembers footprints. One is kept when its key is met for the second time, since masks that
// depend on data seldom repeat.
type shapes [1 << 12]shape

type shape struct {
	key       shapeKey
	footprint *footprint
}

func (s *shapes) entry(key shapeKey) *shape {
	hash := mix(mix(uint64(uintptr(unsafe.Pointer(key.passage))), key.exec), uint64(key.within))
	return &s[hash%uint64(len(s))]
}
