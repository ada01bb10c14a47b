package arm64

import "github.com/wavejit/wavejit/jit/internal/ir"

// shuffle is an instruction, and the element that it puts in each lane. Those of its second source
// are 4 to 7.
type shuffle struct {
	simd
	order [width]uint8
	unary bool
}

var shuffles = []shuffle{
	{simd: vZip1, order: [width]uint8{0, 4, 1, 5}},
	{simd: vZip2, order: [width]uint8{2, 6, 3, 7}},
	{simd: vUzp1, order: [width]uint8{0, 2, 4, 6}},
	{simd: vUzp2, order: [width]uint8{1, 3, 5, 7}},
	{simd: vTrn1, order: [width]uint8{0, 4, 2, 6}},
	{simd: vTrn2, order: [width]uint8{1, 5, 3, 7}},
	{simd: vZip1.doubled(true), order: [width]uint8{0, 1, 4, 5}},
	{simd: vZip2.doubled(true), order: [width]uint8{2, 3, 6, 7}},
	{simd: vExt(1), order: [width]uint8{1, 2, 3, 4}},
	{simd: vExt(2), order: [width]uint8{2, 3, 4, 5}},
	{simd: vExt(3), order: [width]uint8{3, 4, 5, 6}},
	{vRev64, [width]uint8{1, 0, 3, 2}, true},
	{vDupLane.lane(0), [width]uint8{0, 0, 0, 0}, true},
	{vDupLane.lane(1), [width]uint8{1, 1, 1, 1}, true},
	{vDupLane.lane(2), [width]uint8{2, 2, 2, 2}, true},
	{vDupLane.lane(3), [width]uint8{3, 3, 3, 3}, true},
}

// permute may be given x in v30 and y in v31.
func (m *machine) permute(want [width]uint8, dst, x, y vreg) {
	sources := [...]vreg{x, y}
	gives := func(order [width]uint8, from [2]vreg) bool {
		for i, element := range want {
			if element != ir.AnyLane && (element%width != order[i]%width || sources[element/width] != from[order[i]/width]) {
				return false
			}
		}
		return true
	}
	for _, s := range shuffles {
		for _, from := range [...][2]vreg{{x, y}, {y, x}} {
			if gives(s.order, from) {
				m.vector(s.simd, dst, from[0], either(s.unary, from[1], 0))
				return
			}
		}
	}
	if x != y && m.insert(want, dst, sources) {
		return
	}
	var indices [width]uint32
	for i, element := range want {
		indices[i] = 0x03020100 + 0x04040404*uint32(element%(2*width))
	}
	m.transfer(vLdr, v29, inFrame(m.layout.Constant(indices[:]...)))
	if x == y {
		m.vector(vTbl, dst, x, v29)
		return
	}
	m.vectorMove(v30, x)
	m.vectorMove(v31, y)
	m.vector(vTblTwo, dst, v30, v29)
}

// insert emits a permute that changes only one lane of a source, and reports whether it is one.
func (m *machine) insert(want [width]uint8, dst vreg, sources [2]vreg) bool {
	for i, kept := range sources {
		changed, count := 0, 0
		for lane, element := range want {
			if element != ir.AnyLane && int(element) != i*width+lane {
				changed, count = lane, count+1
			}
		}
		if other := sources[1-i]; count == 1 && dst != other {
			m.vectorMove(dst, kept)
			m.vectorUnary(vInsLane.lane(changed).fromLane(int(want[changed]%width)), dst, other)
			return true
		}
	}
	return false
}
