// Package correlate compares simulated times with those of another run, or of hardware.
package correlate

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/wavejit/wavejit/runtime"
)

// Options says how to read the inputs.
type Options struct {
	// Column names a CSV's column of milliseconds. The default is avg_ms.
	Column string
	// Repeats is how often each record of a set runs its work, of which the last is taken. The
	// default is 1.
	Repeats int
}

// Row is one thing that was timed twice, in seconds.
type Row struct {
	Program, Size       string
	Estimate, Reference float64
	Low, High           float64 // the estimate's interval, or zeros
}

// Deviation returns the estimate's relative error.
func (r Row) Deviation() float64 { return r.Estimate/r.Reference - 1 }

// Comparison is the rows that both sides have.
type Comparison struct {
	Rows []Row
	// Unmatched names the estimates that have no reference.
	Unmatched []string
}

// Compare reads two result records, and compares them dispatch by dispatch. If either path is a
// folder of records or a CSV, it compares whole runs, which it pairs by name: the record
// PROGRAM_SIZE.json or PROGRAM/SIZE.json is the row with that kernel_name and problem_size.
func Compare(estimate, reference string, o Options) (*Comparison, error) {
	o.Column, o.Repeats = cmp.Or(o.Column, "avg_ms"), cmp.Or(o.Repeats, 1)
	if o.Repeats < 0 {
		return nil, fmt.Errorf("the number of repeats must be positive, not %d", o.Repeats)
	}
	if !isCSV(estimate) && !isCSV(reference) && !isFolder(estimate) && !isFolder(reference) && o.Repeats == 1 {
		return compareRecords(estimate, reference)
	}
	estimates, err := readSet(estimate, o)
	if err != nil {
		return nil, err
	}
	references, err := readSet(reference, o)
	if err != nil {
		return nil, err
	}
	byKey := map[string]time{}
	for _, t := range references {
		if _, twice := byKey[t.key()]; twice {
			return nil, fmt.Errorf("%s has %s twice", reference, t.key())
		}
		byKey[t.key()] = t
	}
	c := &Comparison{}
	for _, e := range estimates {
		r, found := byKey[e.key()]
		if !found || r.seconds == 0 || e.seconds == 0 {
			c.Unmatched = append(c.Unmatched, e.key())
			continue
		}
		if e.record != nil && r.record != nil {
			if err := sameProgram(e.record, r.record); err != nil {
				return nil, fmt.Errorf("%s: %w", e.key(), err)
			}
		}
		if r.size == "" {
			r.program, r.size = e.program, e.size
		}
		c.Rows = append(c.Rows, Row{r.program, r.size, e.seconds, r.seconds, e.low, e.high})
	}
	if len(c.Rows) == 0 {
		return nil, fmt.Errorf("%s and %s have no row in common: one has %s, and the other %s",
			estimate, reference, estimates[0].key(), references[0].key())
	}
	return c, nil
}

func compareRecords(estimatePath, referencePath string) (*Comparison, error) {
	estimate, err := readRecord(estimatePath)
	if err != nil {
		return nil, err
	}
	reference, err := readRecord(referencePath)
	if err != nil {
		return nil, err
	}
	if err := sameProgram(estimate, reference); err != nil {
		return nil, err
	}
	c, references := &Comparison{}, launchesOf(reference)
	for i, d := range launchesOf(estimate) {
		var t time
		if t.add(d); d.Seconds > 0 && references[i].Seconds > 0 {
			c.Rows = append(c.Rows, Row{d.Kernel, "dispatch " + strconv.Itoa(d.Index), t.seconds, references[i].Seconds, t.low, t.high})
		}
	}
	if len(c.Rows) == 0 {
		return nil, fmt.Errorf("no dispatch was timed in both %s and %s", estimatePath, referencePath)
	}
	return c, nil
}

func sameProgram(a, b *runtime.Result) error {
	const different = "the records are of different programs"
	first, second := launchesOf(a), launchesOf(b)
	for i := range min(len(first), len(second)) {
		if x, y := first[i], second[i]; x.Kernel != y.Kernel {
			return fmt.Errorf("%s: dispatch %d runs %s in one and %s in the other", different, i, x.Kernel, y.Kernel)
		} else if x.Grid != y.Grid {
			return fmt.Errorf("%s: dispatch %d has the grid %v in one and %v in the other", different, i, x.Grid, y.Grid)
		}
	}
	if len(first) != len(second) {
		return fmt.Errorf("%s: one has %d dispatches and the other %d", different, len(first), len(second))
	}
	return nil
}

// Summary describes some rows.
type Summary struct {
	Rows        int
	Mean, Worst float64 // of the absolute deviations
	Total       float64 // the deviation of the sum

	// Correlation is Pearson's, of the logarithms of the times. It is NaN if either side is constant.
	Correlation float64

	// Intervals counts the rows that have one, and Covered those that hold the reference. Width is
	// their mean half-width, relative to the estimate.
	Intervals, Covered int
	Width              float64
}

// Summarize describes the rows that keep accepts.
func (c *Comparison) Summarize(keep func(Row) bool) Summary {
	var s Summary
	var estimates, references, meanX, meanY, xx, yy, xy float64
	for _, r := range c.Rows {
		if !keep(r) {
			continue
		}
		s.Rows++
		deviation := math.Abs(r.Deviation())
		s.Mean, s.Worst = s.Mean+deviation, max(s.Worst, deviation)
		estimates, references = estimates+r.Estimate, references+r.Reference
		if r.High > 0 {
			s.Intervals++
			s.Width += (r.High - r.Low) / 2 / r.Estimate
			if r.Low <= r.Reference && r.Reference <= r.High {
				s.Covered++
			}
		}
		x, y := math.Log(r.Reference), math.Log(r.Estimate)
		dx, dy := x-meanX, y-meanY
		meanX, meanY = meanX+dx/float64(s.Rows), meanY+dy/float64(s.Rows)
		xx, yy, xy = xx+dx*(x-meanX), yy+dy*(y-meanY), xy+dx*(y-meanY)
	}
	s.Mean /= float64(max(s.Rows, 1))
	s.Width /= float64(max(s.Intervals, 1))
	s.Total, s.Correlation = estimates/references-1, xy/math.Sqrt(xx*yy)
	return s
}

// Programs lists the programs, in the order of their first rows.
func (c *Comparison) Programs() (programs []string) {
	seen := map[string]bool{}
	for _, r := range c.Rows {
		if !seen[r.Program] {
			seen[r.Program], programs = true, append(programs, r.Program)
		}
	}
	return programs
}
