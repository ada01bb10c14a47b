package model

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// timeAlone simulates the longest workgroup of the classes that matter most, each with the GPU to itself.
func (t *trial) timeAlone(ctx context.Context, budget float64) (err error) {
	weights, order := make([]float64, len(t.classes)), make([]int, len(t.classes))
	for group := range t.Signatures {
		weights[t.classOf[group]] += float64(t.Signatures[group].Length()) / t.total.length
	}
	for class := range order {
		longest := t.Longest[t.classes[class]]
		order[class], weights[class] = class, max(weights[class], float64(t.Signatures[longest].Length())/t.span)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	const negligible = 0.05
	count := 1
	for count < min(len(order), 2+2*t.step) && weights[order[count]] > negligible {
		count++
	}
	order, t.alone = order[:count], make([]line, len(t.classes))

	ratios := make([]float64, len(t.classes))
	for i, class := range order {
		group := t.Longest[t.classes[class]]
		full := t.sketch(group, &t.Signatures[group]).Alone
		if t.alone[class], err = t.fitAlone(ctx, group, budget/2/float64(count), i == 0 && t.step == 0); err != nil {
			return err
		}
		ratios[class] = t.alone[class].at(full) / full
	}
	for class := range t.classes {
		if nearest := slices.MinFunc(order, func(a, b int) int { return cmp.Compare(t.distance(class, a), t.distance(class, b)) }); nearest != class {
			t.alone[class] = line{slope: ratios[nearest]}
		}
	}
	return nil
}

// fitAlone simulates a workgroup with warm code. If it must be thinned, it does so at two lengths, to tell what
// grows with its loops from what does not. With cold set it also finds the startup.
func (t *trial) fitAlone(ctx context.Context, group int, budget float64, cold bool) (line, error) {
	long := t.newMiniature([]int{group}, 1, 1, t.partOf([]int{group}, budget))
	short := t.newMiniature([]int{group}, 1, 1, long.part/growth)
	var cycles, sketches [2]float64
	for i, m := range [...]*miniature{long, short} {
		m.warm, sketches[i] = true, t.sketch(group, &m.signatures[0]).Alone
		if m == short && !cold && long.part == 1 {
			break
		}
		run, err := t.run(ctx, m)
		if err != nil {
			return line{}, err
		}
		cycles[i] = float64(run.Cycles)
	}
	if short.warm = false; cold {
		run, err := t.run(ctx, short)
		if err != nil {
			return line{}, err
		}
		t.startup = max(0, float64(run.Cycles)-cycles[1])
	}
	if long.part == 1 || sketches[0] < 1.5*sketches[1] {
		return line{slope: cycles[0] / sketches[0]}, nil
	}
	slope := max(0, cycles[0]-cycles[1]) / (sketches[0] - sketches[1])
	return line{slope, cycles[0] - slope*sketches[0]}, nil
}

func (t *trial) distance(class, other int) float64 {
	a, b := t.classes[class], t.classes[other]
	return math.Abs(float64(a.Length-b.Length)) + math.Abs(float64(a.Lines-b.Lines))
}
