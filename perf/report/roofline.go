package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// level is a level of memory as one kernel uses it.
type level struct {
	name  string
	peak  float64 // GB/s
	bytes uint64
}

func (k *kernel) levels() []level {
	p, m := &k.Peaks, &k.Memory
	all := []level{{"L1", p.L1, m.L1DataBytes}, {"L2", p.L2, m.L2.Bytes}, {"L3", p.L3, m.L3.Bytes}, {"DRAM", p.DRAM, m.DRAMReadBytes + m.DRAMWriteBytes}}
	return slices.DeleteFunc(all, func(l level) bool { return l.peak == 0 })
}

// dots returns a kernel's rate, against its intensity at each level that it reaches.
func (k *kernel) dots() (dots []point) {
	rate := float64(k.Flops) / k.analysed / 1e9
	for _, l := range k.levels() {
		if intensity := ratio(float64(k.Flops), float64(l.bytes)); intensity > 0 {
			dots = append(dots, point{X: intensity, Y: rate, Mark: l.name[len(l.name)-1:], Title: fmt.Sprintf(
				"%s: %s GFLOP/s, %s FLOP for each byte of %s, at %.0f%% of its bandwidth",
				k.Name, short(rate), short(intensity), l.name, 100*rate/intensity/l.peak)})
		}
	}
	return dots
}

// short writes three digits or so, without an exponent.
func short(x float64) string {
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(x)))), x)
}

// roofline has a roof for each level of memory and each kind of unit.
func roofline(kernels []*kernel) *chart {
	kernels = slices.DeleteFunc(slices.Clone(kernels[:min(len(kernels), colors-1)]), func(k *kernel) bool { return k.Flops == 0 || k.analysed == 0 })
	if len(kernels) == 0 {
		return nil
	}
	const fewest, most, decades = 0.01, 10_000, 1e7
	peaks, levels := kernels[0].Peaks, kernels[0].levels()
	top, left, right, bottom := peaks.Vector, 0.1, 1000.0, 100.0
	for _, k := range kernels {
		if k.Utilization.Matrix > 0 {
			top = max(top, peaks.Matrix)
		}
		for _, dot := range k.dots() {
			left, right, bottom = min(left, max(dot.X, fewest)), max(right, min(dot.X, most)), min(bottom, dot.Y)
		}
	}
	if top == 0 {
		return nil
	}
	below := func(x float64) float64 { return math.Pow(10, math.Floor(math.Log10(x))) }
	left, right = below(left), 1/below(1/right)
	ceiling := 10 * below(top*1.5)
	bottom = max(below(bottom), ceiling/decades)

	c := newChart(logAxis("FLOP for each byte", left, right), logAxis("GFLOP/s", bottom, ceiling))
	widest := slices.MaxFunc(levels, func(a, b level) int { return cmp.Compare(a.peak, b.peak) }).peak
	for _, l := range levels {
		from := max(left, bottom/l.peak)
		c.addRoof(fmt.Sprintf("%s %s GB/s", l.name, short(l.peak)), point{X: from, Y: from * l.peak}, point{X: top / l.peak, Y: top})
	}
	c.addRoof(fmt.Sprintf("vector FP32 %s GFLOP/s", short(peaks.Vector)), point{X: peaks.Vector / widest, Y: peaks.Vector}, point{X: right, Y: peaks.Vector})
	if top > peaks.Vector {
		c.addRoof(fmt.Sprintf("matrix FP16 %s GFLOP/s", short(top)), point{X: top / widest, Y: top}, point{X: right, Y: top})
	}
	for _, k := range kernels {
		c.addSeries(k.Name, k.Color, true, k.dots())
	}
	return c
}
