package access

import (
	"github.com/wavejit/wavejit/jit/internal/ir"
	"os"
	"strconv"
)

// Waves run one after another, each with a few loads between its start and its end, so the host
// sees too few misses at once to hide their latency. But neighbouring waves and groups mostly take
// neighbouring memory, so what lies a little past an access is what comes next.
const (
	lineBytes = 64
)

var prefetchDistance, _ = strconv.ParseInt(os.Getenv("PFD"), 10, 64)

// line names a cache line near a pointer.
type line struct {
	pointer *ir.Node
	number  int64
}

func (p *Planner) prefetch(t *pattern) {
	if t.kind == scattered || t.kind == broadcast || prefetchDistance == 0 {
		return
	}
	for _, offset := range t.needed() {
		at := line{t.pointer, (t.displacement + offset + 4) / lineBytes}
		if offset%lineBytes == 0 && !p.fetched[at] {
			p.fetched[at] = true
			p.b.Emit(ir.Node{
				Op: ir.Prefetch, Imm: uint64(t.displacement + offset + prefetchDistance), Args: []*ir.Node{t.pointer},
				Memory: &ir.Memory{Slices: t.memory.Slices},
			})
		}
	}
}
