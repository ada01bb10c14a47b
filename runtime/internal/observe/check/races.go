package check

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// race is two accesses that may have nothing to order them, and how often their like were met.
type race struct {
	a, b     mark // a writes
	addr     uint64
	lds      bool
	unfenced bool // a barrier came between them
	count    uint64
}

// raceKey is what the repeats of a race share. Between workgroups that signal, each wave's are apart,
// as it may yet release them, and so are those with each other group, up to mostApart.
type raceKey struct {
	a, b                  uint32
	lds, inGroup          bool
	undecided, aCameFirst bool
	mayBeReleased         waveName
	mayHaveHeard          uint32
}

const mostApart = 1 << 14

func compareMarks(a, b *mark) int {
	return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.wave, b.wave), cmp.Compare(a.pc, b.pc))
}

func compareRaces(r, s *race) int {
	return cmp.Or(compareMarks(&r.a, &s.a), compareMarks(&r.b, &s.b), cmp.Compare(r.addr, s.addr))
}

// isAtomic reports whether an access may meet other atomic ones, of its own workgroup or of any.
func (m *mark) isAtomic(inGroup bool) bool {
	if m.traits.kind() == updates {
		return inGroup || m.traits&atomicInGroup == 0
	}
	return m.traits&atomicOnDevice != 0 || inGroup && m.traits&atomicInGroup != 0
}

// excuses reports whether m is meant to meet the other access unordered.
func (t *thread) excuses(m, other *mark, lds bool) bool {
	inGroup := m.group == other.group
	switch m.traits.kind() {
	case reads:
		return m.isAtomic(inGroup) || other.traits.kind() == updates && t.seedsExchange(m.pc)
	case updates: // what it waits for may look like a plain store
		if m.traits&atomicOnDevice != 0 && other.traits.kind() != reads && (lds || !marksAtomicStores(t.program.Target)) {
			return true
		}
	}
	return m.isAtomic(inGroup) && other.isAtomic(inGroup)
}

// conflict takes an earlier access to some bytes of a line, which u does not follow within its group.
func (t *thread) conflict(g *group, earlier *mark, u *touch, number, bytes uint64) {
	if t.overlapped = true; t.excuses(earlier, &u.mark, u.lds) || t.excuses(&u.mark, earlier, u.lds) || g.handedOver(earlier, &u.mark) {
		return
	}
	r := race{*earlier, u.mark, number*lineBytes + uint64(bits.TrailingZeros64(bytes)), u.lds, earlier.group == u.group && earlier.phase < u.passed, 1}
	if r.a.traits.kind() == reads || r.b.traits.kind() != reads && cmp.Or(cmp.Compare(r.a.pc, r.b.pc), compareMarks(&r.b, &r.a)) < 0 {
		r.a, r.b = r.b, r.a
	}
	if t.putOff(g, &r) {
		return
	}
	key := raceKey{a: r.a.pc, b: r.b.pc, lds: u.lds, inGroup: earlier.group == u.group}
	if key.undecided = !key.inGroup && (acquiredBefore(&r.a) || acquiredBefore(&r.b)); key.undecided {
		key.aCameFirst, key.mayBeReleased = r.a.group == earlier.group, waveName{earlier.group, earlier.wave}
		if len(t.races) < mostApart {
			key.mayHaveHeard = u.group
		}
	}
	t.note(key, &r)
}

func (t *thread) note(key raceKey, r *race) {
	switch known := t.races[key]; {
	case known == nil:
		t.races[key] = new(*r)
	case key.undecided || compareRaces(r, known) < 0: // the latest is the least likely to be released
		r.count += known.count
		*known = *r
	default:
		known.count += r.count
	}
}

// raceFindings decides the races that the threads have met.
func (c *checker) raceFindings() (found []record.Finding) {
	var met []*race
	for _, t := range c.threads {
		met = slices.AppendSeq(met, maps.Values(t.races))
	}
	if len(met) == 0 {
		return nil
	}
	slices.SortFunc(met, compareRaces)
	endings, chains := c.endingsOfRacers(), c.newChains()
	reported := map[raceKey]int{}
	for _, r := range met {
		lack := missing(r, endings, chains)
		if lack == "" {
			continue
		}
		key := raceKey{a: r.a.pc, b: r.b.pc, lds: r.lds, inGroup: r.a.group == r.b.group}
		if i, known := reported[key]; known {
			found[i].Count += r.count
		} else {
			reported[key], found = len(found), append(found, c.describeRace(r, lack))
		}
	}
	return slices.DeleteFunc(found, func(f record.Finding) bool { return c.isInDeviceLibrary(f.PC) && c.isInDeviceLibrary(f.Other.PC) })
}

func (c *checker) endingsOfRacers() map[waveName]ending {
	endings := map[waveName]ending{}
	for _, t := range c.threads {
		for _, r := range t.races {
			endings[waveName{r.a.group, r.a.wave}], endings[waveName{r.b.group, r.b.wave}] = ending{}, ending{}
		}
	}
	for i := 0; i < len(c.threads) && len(endings) > 0; i++ {
		for _, e := range c.threads[i].endings {
			if _, wanted := endings[e.waveName]; wanted {
				endings[e.waveName] = e
			}
		}
	}
	return endings
}

// missing says what it would take to order two accesses. It is empty if they are ordered.
func missing(r *race, endings map[waveName]ending, chains *chains) string {
	switch {
	case r.unfenced:
		return "a barrier between them that has no fences for global memory"
	case r.a.group == r.b.group:
		return "no barrier between them"
	}
	var lacks []string
	for _, pair := range [...][2]*mark{{&r.a, &r.b}, {&r.b, &r.a}} {
		first, then := pair[0], pair[1]
		e := endings[waveName{first.group, first.wave}]
		isOrderedBy := func(fences stepKind) bool {
			if then.traits&afterSignal == 0 || fences&acquiresStores != 0 && !acquiredBefore(then) {
				return false
			}
			if !chains.isExhausted() && chains.leads(first, then, r.addr, fences) {
				return true
			}
			return chains.isExhausted() && (fences&releasesStores == 0 && e.signalledAfter(first) || e.releasedAfter(first))
		}
		switch {
		case isOrderedBy(releasesStores | acquiresStores):
			return ""
		case !isOrderedBy(0):
		case isOrderedBy(acquiresStores):
			lacks = append(lacks, "no release fence of device scope after the "+first.verb())
		case isOrderedBy(releasesStores):
			lacks = append(lacks, "no acquire fence of device scope before the "+then.verb())
		default:
			lacks = append(lacks, "no release and acquire fences of device scope between them")
		}
	}
	switch {
	case len(lacks) > 0:
		return lacks[0]
	case r.a.isAtomic(true) && r.b.isAtomic(true):
		return "a scope that does not reach beyond the workgroup"
	case (r.a.traits|r.b.traits)&afterSignal != 0:
		return "no flag or lock that passes from one to the other"
	}
	return "no atomic or fence to order them"
}

func (m *mark) verb() string {
	return [...]string{reads: "load", writes: "store", overwritten: "store", updates: "atomic"}[m.traits.kind()]
}

func (c *checker) describeRace(r *race, lack string) record.Finding {
	where, whose := fmt.Sprintf("at offset %d of LDS", r.addr), "wave"
	if !r.lds {
		_, where = c.explain(r.addr)
	}
	if r.a.group != r.b.group {
		whose = "workgroup"
	}
	plan := c.work.Plan
	f := c.findingAt(c.instAt(r.a.pc))
	f.Kind, f.Count = record.Race, r.count
	f.Detail = fmt.Sprintf("%s %s, and another %s's %s, with %s", r.a.verb(), where, whose, r.b.verb(), lack)
	f.Group, f.Wave, f.Lane = plan.GroupID(uint64(r.a.group)), int(r.a.wave), -1
	f.Other = c.otherAccess(c.instAt(r.b.pc), plan.GroupID(uint64(r.b.group)), int(r.b.wave))
	return f
}

// isInDeviceLibrary reports whether an offset in the code is in a function of AMD's runtime for kernels.
// Its malloc hands out fresh memory, which no cache has, without an acquire fence. Its functions for
// images only do what the program asks.
func (c *checker) isInDeviceLibrary(offset uint64) bool {
	return slices.ContainsFunc(c.work.Kernel.Module.Object.Symbols, func(s loader.Symbol) bool {
		return offset-s.Offset < s.Size && strings.HasPrefix(s.Name, "__ockl_") && !strings.HasPrefix(s.Name, "__ockl_image_")
	})
}

// instAt returns the instruction that ran at an offset in the code.
func (c *checker) instAt(offset uint32) *interp.Inst {
	block, _ := c.program.Block(c.program.Address(uint64(offset))) // it has run, so it is in the code
	return &block.Insts[0]
}

// withoutRacingLoads drops the unset values whose loads race: whether those are set is up to the host.
func withoutRacingLoads(found []record.Finding) []record.Finding {
	racing := map[uint64]bool{}
	for _, f := range found {
		if f.Kind == record.Race {
			racing[f.PC], racing[f.Other.PC] = true, true
		}
	}
	return slices.DeleteFunc(found, func(f record.Finding) bool { return f.Kind == record.UnsetMemory && racing[f.Other.PC] })
}
