package interp

import (
	"sync"

	"github.com/wavejit/wavejit/isa"
)

// place is where an element of a matrix lies: in a lane, as the so-manieth item of the bits that the
// operand's registers hold there.
type place struct{ lane, item uint8 }

// layout places the elements of a matrix product, block after block and row after row. B is
// transposed, so that k runs fastest in both inputs. A sparse A has only the elements that it keeps.
type layout struct{ a, b, d []place }

// shape is all that a layout depends on.
type shape struct {
	isa.Matrix
	generation          isa.Generation
	lanes               int
	aBits, bBits, dBits int
	sparse              bool
}

func (in *Inst) sparse() bool { return in.Op == isa.VSmfmac || in.Op == isa.VSwmmac }

var layouts sync.Map // shape to *layout

func (in *Inst) matrixLayout() *layout {
	s := shape{
		Matrix: in.Matrix, generation: in.program.Target.Generation, lanes: in.lanes(), sparse: in.sparse(),
		aBits: int(typeBits[in.Src[0].Type]), bBits: int(typeBits[in.Src[1].Type]), dBits: int(typeBits[in.Dst.Type]),
	}
	if l, ok := layouts.Load(s); ok {
		return l.(*layout)
	}
	l := new(layout)
	for block := range int(s.Blocks) {
		for i := range int(s.M) { // M and N are always equal
			for k := range int(s.K) {
				l.b = append(l.b, s.placeB(block, i, k))
				if !s.sparse || k%4 < 2 {
					l.a = append(l.a, s.placeA(block, i, k))
				}
			}
			for j := range int(s.N) {
				l.d = append(l.d, s.placeD(block, i, j))
			}
		}
	}
	layouts.Store(s, l)
	return l
}

func (s *shape) placeA(block, i, k int) place {
	if s.sparse {
		p := s.placeInput(block, i, k, s.aBits/2)
		p.item = p.item/4*2 + p.item%4
		return p
	}
	group := 1<<s.CBSZ - 1 // of blocks that share one block's A
	return s.placeInput((block&^group|int(s.ABID)&group)%int(s.Blocks), i, k, s.aBits)
}

func (s *shape) placeB(block, j, k int) place {
	p := s.placeInput(block, j, k, s.bBits)
	switch {
	case s.BLGP == 1 || s.BLGP == 2:
		p.lane = p.lane%32 + (s.BLGP-1)*32
	case s.BLGP == 3:
		p.lane = (p.lane + 16) % 64
	case s.BLGP >= 4:
		p.lane = p.lane%16 + (s.BLGP-4)*16
	}
	return p
}

// placeInput deals a row out to groups of lanes, in runs of consecutive k. Each k takes up so many
// bits of a register.
func (s *shape) placeInput(block, i, k, bits int) place {
	rows := int(s.M) * int(s.Blocks)
	groups := s.lanes / rows
	switch s.generation {
	case isa.GFX11: // each group has a copy of the whole
		groups = 1
	case isa.GFX12: // no lane has less than a register
		groups = min(groups, int(s.K)*bits/32)
	}
	run := int(s.K) / groups
	switch {
	case s.generation == isa.GFX12 && s.aBits == 16:
		run = int(s.K) / 4
	case s.generation < isa.GFX10 && run*bits == 256: // eight registers are dealt out as twice four
		run /= 2
	}
	group := k / run % groups
	if s.generation == isa.GFX12 && groups == 4 && s.aBits < 16 {
		group = group%2*2 + group/2
	}
	return place{lane: uint8(group*rows + block*int(s.M) + i), item: uint8(k/run/groups*run + k%run)}
}

func (s *shape) placeD(block, i, j int) place {
	m, n, groups := int(s.M), int(s.N), s.lanes/int(s.N)
	var group, item int
	switch {
	case s.generation == isa.GFX11: // a 16-bit element has a register to itself
		group, item = i%groups, i/groups*32/s.dBits
	case s.generation == isa.GFX12:
		group, item = i/8+i/4%2*(groups-2), i%(m/groups)
	case s.dBits == 64 && m == 4:
		group = i*int(s.Blocks) + block
	default: // runs of rows are dealt out to the groups
		run, row := pick(s.dBits == 64, 1, 4), block*m+i
		group, item = row/run%groups, row/run/groups*run+row%run
	}
	return place{lane: uint8(group*n + j), item: uint8(item)}
}

// MatrixPlace returns where an element of a product's operand lies: 0 for A, 1 for B transposed, 2 for
// C and D. Elements count block after block and row after row, a sparse A having only those that it
// keeps. Items are those of the operand's type in one lane.
func (in *Inst) MatrixPlace(operand, element int) (lane, item int) {
	p := [...][]place{in.layout.a, in.layout.b, in.layout.d}[operand][element]
	return int(p.lane), int(p.item)
}
