package memory

import "github.com/wavejit/wavejit/timing/internal/hashing"

// tally counts the places of the latest watched lines, which stand for about as many lines as can be in flight.
type tally struct {
	latest  [256]struct{ place, hash uint16 }
	counts  []uint16        // by place
	repeats [1 << 12]uint16 // by a hash of the line
	seen    int
}

// add returns the part of the latest lines that went to the same place. Two watched lines are Thinning times
// as likely to be the same line as any two are.
func (t *tally) add(line uint32, place int) (share float64) {
	hash := uint16((hashing.Mix(line) >> 16) % uint32(len(t.repeats)))
	if t.seen > 0 {
		same := float64(min(t.repeats[hash], t.counts[place]))
		share = (float64(t.counts[place]) - same + same/Thinning) / float64(min(t.seen, len(t.latest)))
	}
	oldest := &t.latest[t.seen%len(t.latest)]
	if t.seen++; t.seen > len(t.latest) {
		t.counts[oldest.place]--
		t.repeats[oldest.hash]--
	}
	oldest.place, oldest.hash = uint16(place), hash
	t.counts[place]++
	t.repeats[hash]++
	return share
}

func (t *tally) clear() {
	if t.seen > 0 {
		*t = tally{counts: t.counts}
		clear(t.counts)
	}
}
