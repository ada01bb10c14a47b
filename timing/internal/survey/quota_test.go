package survey

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVisitsAreKeptInWholeWindowsThatFitTheirRoom(t *testing.T) {
	const groups, slots, each = 10_000, 50, 7
	for room, wantGroups := range map[int]int{groups * each: groups, groups*each - 1: groups / 2, 10_000: 1300, 1: windowRounds * slots} {
		s := &Survey{Dispatch: Dispatch{Groups: groups, Slots: slots, VisitRoom: room}}
		var least cutoff
		for _, group := range rand.New(rand.NewPCG(1, uint64(room))).Perm(groups) {
			var l ledger
			l.visits[s.visitRank(group)] = each
			least = s.report(&l)
		}
		kept := 0
		for group := range groups {
			isKept := s.visitRank(group) >= least.visits
			assert.Equal(t, s.visitRank(group/100*100) >= least.visits, isKept, "as the first of its window")
			if isKept {
				kept++
			}
		}
		assert.Equal(t, wantGroups, kept, "with room for %d", room)
		assert.GreaterOrEqual(t, s.visitRank(groups-1), least.visits, "the last is always kept")
	}
}
