package timing

import (
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Bound estimates the least time that dispatches of one program can take, from instruction counts
// alone: it assumes full waves, cache hits and no conflicts. It is not safe for concurrent use.
type Bound struct {
	table     cost.Table
	stretches map[stretchKey]*demand
	total     demand
}

type stretchKey struct {
	first  *interp.Inst
	length int
}

// demand is cycles of each unit, and of a wave that runs alone.
type demand [units]float64

const (
	vectorUnit = iota
	scalarUnit
	matrixUnit
	ldsUnit
	memoryUnit
	loneWave
	units
)

// NewBound returns a Bound to keep for all dispatches of p.
func (g *GPU) NewBound(p *interp.Program) *Bound {
	return &Bound{table: cost.Table{GPU: g.spec, Program: p}, stretches: map[stretchKey]*demand{}}
}

// Add counts instructions of the current dispatch. It suits Engine.Drain.
func (b *Bound) Add(s interp.Stretch) {
	if len(s.Insts) == 0 {
		return
	}
	key := stretchKey{&s.Insts[0], len(s.Insts)}
	d := b.stretches[key]
	if d == nil {
		d = b.price(s.Insts)
		b.stretches[key] = d
	}
	for unit, cycles := range d {
		b.total[unit] += cycles * float64(s.Count)
	}
}

func (b *Bound) price(insts []interp.Inst) *demand {
	var d demand
	gpu := b.table.GPU
	for i := range insts {
		c := b.table.Of(&insts[i])
		bytes := float64(max(4, int(insts[i].Mem.Bytes)) * b.table.Program.Lanes)
		switch c.Class {
		case cost.Vector:
			d[vectorUnit] += c.Cycles
		case cost.Matrix:
			d[matrixUnit] += c.Cycles
		case cost.Scalar, cost.ScalarMemory:
			d[scalarUnit] += c.Cycles
		case cost.LDS, cost.CrossLane:
			d[ldsUnit] += bytes / float64(4*gpu.LDS.Banks)
		case cost.VectorMemory:
			d[memoryUnit] += bytes / float64(gpu.L1.BytesPerCycle)
		default:
		}
		d[loneWave] += min(c.Cycles, float64(gpu.CU.IssueCycles))
	}
	return &d
}

// Finish returns the cycles of the dispatch whose instructions were added, launch included, and
// starts the next.
func (b *Bound) Finish(r Resources, groups uint64) uint64 {
	gpu, d := b.table.GPU, b.total
	b.total = demand{}
	n := float64(max(groups, 1))
	waves := n * float64(spec.Kernel(r).Waves())
	processors := min(n, float64(gpu.Processors()))
	simds := min(waves, processors*float64(gpu.ProcessorSIMDs()))
	resident := processors * float64(max(1, gpu.Occupancy(spec.Kernel(r)).Groups))
	cycles := max(
		max(d[vectorUnit], d[scalarUnit], d[matrixUnit])/simds,
		max(d[ldsUnit], d[memoryUnit])/(processors*float64(gpu.CU.Pooled)),
		d[loneWave]/waves*max(1, n/resident),
	)
	return uint64(math.Ceil(cycles + gpu.Cycles(gpu.Command.LaunchNS)))
}
