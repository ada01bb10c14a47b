package check

// Triton gives a tensor that is smaller than its workgroup to several waves. All of them load it, and all
// but one have their stores masked off. A load is no race in a wave that throws its value away like that.

// storeSet has a bit for each store in the code. Past 256 of them, some share one.
type storeSet [4]uint64

func (s *storeSet) add(number uint8) { s[number/64] |= 1 << (number % 64) }

func (s *storeSet) meets(other *storeSet) bool {
	return s[0]&other[0]|s[1]&other[1]|s[2]&other[2]|s[3]&other[3] != 0
}

// doubtfulLoad is a wave's load that races with a store of its group, if the wave uses the value.
type doubtfulLoad struct {
	load, store uint32
	wave        uint8
}

// storesFedBy returns those that are the only effect of the load at an offset in the code, if any.
func (t *thread) storesFedBy(offset uint32) *storeSet {
	in := t.instAt(offset)
	s := t.siteOf(in)
	if s.feeds == nil {
		s.feeds = new(storeSet)
		for _, store := range storesOf(t.program, in) {
			s.feeds.add(t.siteOf(store).number)
		}
	}
	return s.feeds
}

// putOff reports whether a race has to wait for the end of its group.
func (t *thread) putOff(g *group, r *race) bool {
	if r.lds || r.a.group != r.b.group || r.b.traits.kind() != reads || *t.storesFedBy(r.b.pc) == (storeSet{}) {
		return false
	}
	key := doubtfulLoad{r.b.pc, r.a.pc, r.b.wave}
	if known := g.doubtful[key]; known != nil {
		known.count++
	} else {
		g.doubtful[key] = new(*r)
	}
	return true
}

func (t *thread) decideDoubtful(g *group) {
	for key, r := range g.doubtful {
		if g.waves[key.wave].stored.meets(t.storesFedBy(key.load)) {
			t.note(raceKey{a: r.a.pc, b: r.b.pc, inGroup: true}, r)
		}
		delete(g.doubtful, key)
	}
}
