package memory

import (
	"slices"
	"time"
)

// Write runs write, which stands for a copy engine: no allocation changes its pages meanwhile.
func (s *Space) Write(write func()) {
	s.readers.gate.RLock()
	defer s.readers.gate.RUnlock()
	write()
}

// pause returns once no guest code runs and no Write is under way. None begins before resume.
func (s *Space) pause() (resume func()) {
	// A thread may wait for one that has stopped at the gate, so the gate opens again now and then.
	for patience := 10 * time.Millisecond; ; patience *= 2 {
		s.readers.gate.Lock()
		s.dropCachedRanges()
		for began := time.Now(); time.Since(began) < patience; time.Sleep(50 * time.Microsecond) {
			if s.readers.allIdle() {
				return s.readers.gate.Unlock
			}
		}
		s.readers.gate.Unlock()
	}
}

func (rs *readers) allIdle() bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return !slices.ContainsFunc(rs.all, func(r *Reader) bool { return r.seen.Load() != idle })
}
