package ir

import (
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/slab"
)

// storage is the memory of a Builder, which the next one reuses.
type storage struct {
	nodes slab.Of[Node]
	rows  slab.Of[interp.Row]
	known map[key]*Node
}

var spareStorage = sync.Pool{New: func() any { return &storage{known: map[key]*Node{}} }}

// Release ends the life of the builder, its trace and all their nodes.
func (b *Builder) Release() {
	const worthClearing = 2048 // a larger map would slow every short trace after it
	s := b.storage
	s.nodes.Reset()
	s.rows.Reset()
	if len(s.known) > worthClearing {
		s.known = map[key]*Node{}
	}
	clear(s.known)
	spareStorage.Put(s)
	b.storage = nil
}

// WaveRow returns the row at an offset in the wave, which holds seen while the trace is recorded.
func (b *Builder) WaveRow(offset int32, seen *interp.Row) *Node {
	row := b.rows.New()
	*row = *seen
	return b.Emit(Node{Op: WaveRow, Type: V32, Imm: uint64(offset), Row: row})
}
