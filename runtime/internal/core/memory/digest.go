package memory

import (
	"hash/maphash"

	"github.com/wavejit/wavejit/interp"
)

var digestSeed = maphash.MakeSeed()

// Digest returns a hash of the bytes in r, for comparing within this process. It fails unless one range
// of the table holds them all.
func (s *Space) Digest(r interp.Range) (hash uint64, ok bool) {
	reader := s.NewReader()
	defer s.readers.remove(reader)
	reader.Refresh()
	size := r.End - r.Start
	if mapped, _ := s.Table.Find(r.Start); !mapped.Holds(r.Start, size) {
		return 0, false
	}
	return maphash.Bytes(digestSeed, interp.HostBytes(r.Start, size)), true
}
