package survey

import "math/bits"

// Workgroups have ranks, each half as common as the one below. What they leave is kept from the least rank
// on at which all of it fits, which does not depend on the order in which they end.
const ranks = 33

// tapeRank is a hash of a workgroup's number.
func tapeRank(group int) int {
	hash := uint32(group+1) * 0x9E37_79B9
	return bits.LeadingZeros32((hash ^ hash>>15) * 0x85EB_CA6B)
}

// windowRounds is how often the workgroups of one window fill the GPU.
const windowRounds = 2

// visitRank is shared by a window of consecutive workgroups, since those meet in the caches. The last window,
// which decides what stays there, has the highest.
func (d *Dispatch) visitRank(group int) int {
	return bits.TrailingZeros32(uint32((int(d.Groups) - 1 - group) / (windowRounds * d.Slots)))
}

// amounts has one for each rank.
type amounts [ranks]int

// take moves more into a. It returns the least rank from which all fit in room, and their sum.
func (a *amounts) take(more *amounts, room int) (least, sum int) {
	for rank := ranks - 1; rank >= 0; rank-- {
		a[rank], more[rank] = a[rank]+more[rank], 0
		if least == 0 && sum+a[rank] > room {
			least = rank + 1
		} else if least == 0 {
			sum += a[rank]
		}
	}
	return least, sum
}

// ledger counts the words of tapes and the visits.
type ledger struct{ words, visits amounts }

// cutoff is the least ranks that are kept.
type cutoff struct{ tapes, visits int }

// report moves a reader's ledger into the survey's.
func (s *Survey) report(more *ledger) (least cutoff) {
	s.mu.Lock()
	defer s.mu.Unlock()
	least.tapes, s.Words = s.ledger.words.take(&more.words, s.Room)
	least.visits, _ = s.ledger.visits.take(&more.visits, s.VisitRoom)
	least.visits = min(least.visits, ranks-1)
	return least
}
