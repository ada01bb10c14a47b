package memory

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/interp"
)

const idle = math.MaxUint64

// Reader stands for a thread that runs guest code, and so may hold ranges cached from the table.
// Freeing waits until every Reader has moved past the epoch in which the range was removed.
type Reader struct {
	table *interp.Memory
	gate  *sync.RWMutex
	seen  atomic.Uint64
	_     [40]byte // a cache line of its own
}

// NewReader registers an idle Reader.
func (s *Space) NewReader() *Reader {
	r := &Reader{table: &s.Table, gate: &s.readers.gate}
	r.Idle()
	s.readers.mu.Lock()
	defer s.readers.mu.Unlock()
	s.readers.all = append(s.readers.all, r)
	return r
}

// Refresh must come before each call into an engine, which drops stale ranges on entry.
func (r *Reader) Refresh() {
	if r.table.Epoch() != r.seen.Load() {
		r.Idle()
		r.gate.RLock()
		r.seen.Store(r.table.Epoch())
		r.gate.RUnlock()
	}
}

// Idle says that no guest code runs until the next Refresh. A thread must be idle to free memory.
func (r *Reader) Idle() { r.seen.Store(idle) }

type readers struct {
	gate sync.RWMutex // locked during a pause

	mu  sync.Mutex
	all []*Reader
}

func (rs *readers) remove(r *Reader) {
	r.Idle()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.all = slices.DeleteFunc(slices.Clone(rs.all), func(other *Reader) bool { return other == r }) // wait may hold the old list
}

func (rs *readers) wait(epoch uint64) {
	rs.mu.Lock()
	all := slices.Clip(rs.all)
	rs.mu.Unlock()
	for _, r := range all {
		for tries := 0; r.seen.Load() < epoch; tries++ {
			if tries < 100 {
				runtime.Gosched()
			} else {
				time.Sleep(50 * time.Microsecond)
			}
		}
	}
}
