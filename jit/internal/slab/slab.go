// Package slab hands out values that all die together. The compiler makes thousands for each trace, and
// reusing their memory spares it most of the collector's time.
package slab

const chunk = 256

// Of is ready to use when zero.
type Of[T any] struct {
	chunks []*[chunk]T
	used   int
}

// New returns a zero value, which lasts until Reset.
func (s *Of[T]) New() *T {
	if s.used == len(s.chunks)*chunk {
		s.chunks = append(s.chunks, new([chunk]T))
	}
	s.used++
	return &s.chunks[(s.used-1)/chunk][(s.used-1)%chunk]
}

// Reset takes back every value.
func (s *Of[T]) Reset() {
	for i := 0; s.used > 0; i++ {
		n := min(s.used, chunk)
		clear(s.chunks[i][:n])
		s.used -= n
	}
}
