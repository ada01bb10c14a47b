package bench

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/wavejit/wavejit/interp"
)

// mostFallbacks is how many kinds of instruction a case names.
const mostFallbacks = 5

// census gathers what the engines of one GPU do. It runs inside the timed dispatches, so it only
// counts stretches, and looks at their instructions afterward.
type census struct {
	mu        sync.Mutex
	stretches map[stretchKey]interp.Stretch
}

type stretchKey struct {
	first    *interp.Inst
	length   int
	compiled bool
}

func (c *census) read(b *interp.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stretches == nil {
		c.stretches = map[stretchKey]interp.Stretch{}
	}
	for _, s := range b.Counts {
		key := stretchKey{&s.Insts[0], len(s.Insts), s.Compiled}
		s.Count += c.stretches[key].Count
		c.stretches[key] = s
	}
}

// The methods below are for when no dispatch is under way.

func (c *census) forgetInstructions() { clear(c.stretches) }

// fallbacks returns the instructions that were interpreted most, as shares of total.
func (c *census) fallbacks(total uint64) []Fallback {
	counts := map[string]uint64{}
	for _, s := range c.stretches {
		for i := 0; i < len(s.Insts) && !s.Compiled; i++ {
			counts[s.Insts[i].Mnemonic()] += s.Count
		}
	}
	var all []Fallback
	for mnemonic, count := range counts {
		all = append(all, Fallback{mnemonic, float64(count) / float64(total)})
	}
	slices.SortFunc(all, func(a, b Fallback) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), strings.Compare(a.Mnemonic, b.Mnemonic))
	})
	return all[:min(len(all), mostFallbacks)]
}

// flops counts every lane, active or not.
func (c *census) flops() (total uint64) {
	for _, s := range c.stretches {
		for i := range s.Insts {
			total += s.Count * uint64(s.Insts[i].WaveSize()*flopsOf(s.Insts[i].Mnemonic()))
		}
	}
	return total
}

var arithmetic = regexp.MustCompile(`\bv_(?:dual_|(pk_))?(?:add|sub|subrev|mul|((?:fma|mad|mac)(?:c|ak|mk)?))(?:_legacy|_dx9_zero)?_f32\b`)

// flopsOf returns the single-precision additions and multiplications that an instruction does in a lane.
func flopsOf(mnemonic string) (flops int) {
	for _, match := range arithmetic.FindAllStringSubmatch(mnemonic, -1) { // a dual instruction has two names
		n := 1
		for _, doubling := range match[1:] { // packed, and multiply-add
			if doubling != "" {
				n *= 2
			}
		}
		flops += n
	}
	return flops
}
