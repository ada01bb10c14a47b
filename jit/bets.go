package jit

// A trace that bets on a wave's lanes wastes its work when it loses, and goes to the retreat: another entry
// for the same code, whose traces make no bets. Where that happens too often, an engine sends the waves
// straight there for a while.

// bets is what an engine knows of how those of an entry fare.
type bets struct {
	wins, losses uint64 // up to the last review
	pause        int    // the reviews for which none will be made
	lastPause    int
}

// weighBets is part of a review.
func (e *engine) weighBets(v *visit) {
	const longestPause = 16
	var wins, losses uint64
	var retreat *visit
	for _, c := range v.chain {
		if c.retreat != 0 {
			wins, retreat = wins+e.runs(c), e.visit(c.retreat)
		}
	}
	if retreat == nil {
		return
	}
	for _, c := range retreat.chain {
		losses += e.runs(c)
	}
	b := &v.bets
	won, lost := wins-b.wins, losses-b.losses
	switch {
	case b.pause > 0:
		b.pause--
	case won+lost < e.cache.policy.doubtedHits:
		return
	case 2*lost > won && retreat.doubted == nil: // a loss wastes about twice what a win saves
		b.lastPause = min(2*b.lastPause+1, longestPause)
		b.pause = b.lastPause
	default:
		b.lastPause = 0
	}
	b.wins, b.losses = wins, losses
	if retreat.standsIn = 0; b.pause > 0 {
		retreat.standsIn = v.link
		e.relink(retreat)
	}
}
