package jit

import (
	"cmp"
	"slices"
	"time"

	"github.com/wavejit/wavejit/interp"
)

// reviews paces an engine's looks at its counters.
type reviews struct {
	countdown, interval int64 // in fuel
	count               int64
}

// The first wave to reach some code is often at an edge of the problem. Its trace assumes little, so
// it never fails, and would keep every later wave too. A hot version that has declined to specialise
// is therefore doubted now and then: the code is recorded again from one of the waves that use it.

// age notes that a group has burnt some fuel.
func (e *engine) age(fuel int64) {
	const group, longestInterval = 256, 1 << 24
	if e.countdown -= fuel + group; e.countdown >= 0 {
		return
	}
	// The odd step keeps reviews from always meeting the same column of a grid.
	e.interval = min(e.interval*3/2, longestInterval) + group + 1
	e.countdown, e.count = e.interval+e.count%8*group, e.count+1
	for _, v := range e.linked {
		e.weighBets(v)
		e.doubt(v)
		e.relink(v)
	}
}

func (e *engine) doubt(v *visit) {
	p := &e.cache.policy
	stale := int(v.count.Load()) > len(v.chain)
	if v.doubted != nil || v.standsIn != 0 || !stale && (v.doubts.Load() >= p.maxDoubts || len(v.chain) >= p.maxVersions) {
		return
	}
	most := p.doubtedHits << v.doubts.Load()
	for _, c := range v.chain {
		if hits := e.hits(c); len(c.declined) != 1 && hits >= most {
			v.doubted, v.misses, most = c.version, 0, hits
		}
	}
}

func (e *engine) hits(c candidate) uint64 { return c.hits + *e.word(c.counter) }
func (e *engine) runs(c candidate) uint64 { return c.runs + *e.word(c.counter) }

// wantsVersion reports whether a miss should lead to compile.
func (e *engine) wantsVersion(v *visit) bool {
	versions := int(v.count.Load())
	if v.doubted != nil {
		return v.misses > e.count%4 // so that it is not always a group's first wave
	}
	return versions > len(v.chain) || versions >= 0 && e.cache.worthCompiling(versions, v.misses)
}

// compile links the versions that v lacks, making one first if there are none. It reports whether
// there is another to try.
func (e *engine) compile(v *visit, w *interp.Wave) (linked bool, err error) {
	defer func(began time.Time) { e.spent.Compiling += time.Since(began) }(time.Now())
	v.mu.Lock()
	defer v.mu.Unlock()
	had, doubted := len(v.chain), v.doubted != nil
	if len(v.versions) == had {
		if doubted {
			v.doubts.Add(1)
		}
		err = e.cache.compile(e.generation, v.entry, w, v.doubted)
	}
	e.catchUp()
	for _, added := range v.versions[had:] {
		v.chain = append(v.chain, candidate{version: added})
	}
	if had == 0 && len(v.chain) > 0 {
		e.linked = append(e.linked, v)
	}
	v.misses, v.doubted = 0, nil
	e.relink(v)
	return doubted || len(v.chain) > had, err
}

// relink puts the most specialised versions first, since a general one would take their waves, and
// of those the most used.
func (e *engine) relink(v *visit) {
	if v.bets.pause > 0 {
		return
	}
	slices.SortStableFunc(v.chain, func(a, b candidate) int {
		return cmp.Or(slices.Compare(b.declined, a.declined), cmp.Compare(e.hits(b), e.hits(a)))
	})
	link := v.link
	for _, c := range v.chain {
		if c.version == v.doubted {
			break
		}
		*e.word(link), link = c.code, c.next
	}
	if *e.word(link) = e.stubs.Leave; v.standsIn != 0 {
		*e.word(v.standsIn) = *e.word(v.link)
	}
}

// rememberHits keeps what the counters say of each version, before they are cleared.
func (e *engine) rememberHits() {
	for _, v := range e.linked {
		for i := range v.chain {
			c := &v.chain[i]
			c.hits, c.runs = e.hits(*c)-c.hits/8, e.runs(*c)
		}
	}
}
