package abi

import (
	"math"

	"github.com/wavejit/wavejit/interp"
)

// maxShapes bounds the shapes that a Plan remembers. Every grid may bring a new partial one.
const maxShapes = 64

// shape is how the work-items of a group of one size fall into waves.
type shape struct {
	exec []uint64     // for each wave
	ids  []interp.Row // rows for each wave, which go to its first VGPRs
	rows int
}

type shapeKey struct {
	size        [3]uint32
	lanes, dims uint16
	packed      bool
}

func (p *Plan) shapeOf(size [3]uint32) *shape {
	key := shapeKey{size, uint16(p.Descriptor.WaveSize), uint16(p.Descriptor.ItemIDs), p.Target.PackedIDs}
	s := p.known[key]
	if s == nil {
		if p.known == nil || len(p.known) == maxShapes {
			p.known = map[shapeKey]*shape{}
		}
		s = newShape(key)
		p.known[key] = s
	}
	return s
}

func newShape(key shapeKey) *shape {
	const packedBits = 10
	width, height, lanes := int(key.size[0]), int(key.size[1]), int(key.lanes)
	items := width * height * int(key.size[2])
	s := &shape{exec: make([]uint64, (items+lanes-1)/lanes), rows: int(key.dims)}
	if key.packed {
		s.rows = 1
	}
	s.ids = make([]interp.Row, len(s.exec)*s.rows)
	// Hardware leaves the ids of idle lanes undefined. Counting on in them keeps addresses regular.
	if key.size[2] == 1 {
		if height = math.MaxInt; key.size[1] == 1 {
			width = math.MaxInt
		}
	}
	for item := range len(s.exec) * lanes {
		wave, lane := item/lanes, item%lanes
		if item < items {
			s.exec[wave] |= 1 << lane
		}
		id := [3]int{item % width, item / width % height, item / width / height}
		for dim, value := range id[:key.dims] {
			if key.packed {
				s.ids[wave][lane] |= uint32(value) << (packedBits * dim)
			} else {
				s.ids[wave*s.rows+dim][lane] = uint32(value)
			}
		}
	}
	return s
}
