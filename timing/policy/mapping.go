package policy

import "github.com/wavejit/wavejit/timing/internal/hashing"

// Mapping divides the lines among the slices of an L2, or among the channels of the Infinity Cache and DRAM.
type Mapping interface {
	// Place returns the slice or the channel of a line. It must give the same answer each time.
	Place(line uint64) int
}

// Hashed is the default Mapping, under which no stride favours a place.
const Hashed = "hashed"

// Mappings has the values of l2.mapping and dram.mapping. Each is made for a number of places.
var Mappings = &Registry[func(places int) Mapping]{byName: map[string]func(int) Mapping{
	Hashed:        func(places int) Mapping { return hashed(places) },
	"interleaved": func(places int) Mapping { return interleaved(places) },
}}

type hashed uint32

func (places hashed) Place(line uint64) int { return int(hashing.Spread(uint32(line), uint32(places))) }

// interleaved gives consecutive lines to consecutive places.
type interleaved uint32

func (places interleaved) Place(line uint64) int { return int(uint32(line) % uint32(places)) }
