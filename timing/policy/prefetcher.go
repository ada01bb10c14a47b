package policy

// Prefetcher brings lines into the L2 of one die before they are asked for. With any but None, sampled timing
// times every instruction.
type Prefetcher interface {
	// Read is told of each read that reaches L2, and appends the lines to fetch. Those that L2 has, or that lie
	// outside the read's buffer, are dropped.
	Read(fetch []uint64, read Read) []uint64
}

// Read is a line that a compute unit asks of L2.
type Read struct {
	Line        uint64
	ComputeUnit int
	Hit         bool
}

// None is the default Prefetcher, which fetches nothing.
const None = "none"

// Prefetchers has the values of l2.prefetcher.
var Prefetchers = &Registry[func() Prefetcher]{byName: map[string]func() Prefetcher{
	None:        func() Prefetcher { return nextLines(0) },
	"next-line": func() Prefetcher { return nextLines(1) },
	"stride":    func() Prefetcher { return strides{} },
}}

// nextLines fetches so many lines after each that is read.
type nextLines uint64

func (n nextLines) Read(fetch []uint64, read Read) []uint64 {
	for ahead := range uint64(n) {
		fetch = append(fetch, read.Line+1+ahead)
	}
	return fetch
}

// strides fetches ahead of a compute unit whose last three reads were evenly spaced.
type strides map[int]walk

type walk struct{ line, step uint64 }

func (s strides) Read(fetch []uint64, read Read) []uint64 {
	const distance = 4 // steps
	last := s[read.ComputeUnit]
	step := read.Line - last.line
	s[read.ComputeUnit] = walk{read.Line, step}
	if step == last.step {
		fetch = append(fetch, read.Line+distance*step)
	}
	return fetch
}
