package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/internal/units"
	"github.com/wavejit/wavejit/perf/sweep"
)

const listedPoints = 2000

// sweepPage has a chart for each varied key, and the table behind them.
type sweepPage struct {
	Charts   []sweepChart
	Header   []string
	Rows     [][]string
	Unlisted int
}

type sweepChart struct {
	*chart
	Hidden int // series
}

func readSweep(folder string) (*sweepPage, error) {
	s, err := sweep.Open(folder)
	if err != nil {
		return nil, err
	}
	table, _ := s.Table() // Its rows show the failures.
	header, rows := table[0], table[1:]
	keys := s.Keys
	column := len(keys) + slices.Index(header[len(keys):], "seconds")
	p := &sweepPage{Header: header, Rows: rows[:min(len(rows), listedPoints)], Unlisted: max(0, len(rows)-listedPoints)}
	for key := range keys {
		if c, ok := curves(keys, key, rows, column); ok {
			p.Charts = append(p.Charts, c)
		}
	}
	return p, nil
}

// curves plots time, which unlike cycles compares across clocks, against one key. Each setting of
// the other keys has a line.
func curves(keys []string, key int, rows [][]string, column int) (sweepChart, bool) {
	var (
		values, settings []string
		slowest          float64
	)
	places, lines := map[string]int{}, map[string][]point{}
	for _, row := range rows {
		if _, seen := places[row[key]]; !seen {
			places[row[key]], values = len(values), append(values, row[key])
		}
		seconds, err := strconv.ParseFloat(row[column], 64)
		if err != nil || !(seconds > 1e-15 && seconds < 1e15) {
			continue
		}
		var others []string
		for i, name := range keys {
			if i != key {
				others = append(others, name+"="+row[i])
			}
		}
		setting := strings.Join(others, ", ")
		if lines[setting] == nil {
			settings = append(settings, setting)
		}
		title := strings.TrimSpace(fmt.Sprintf("%s=%s: %s %s", keys[key], row[key], units.Duration(seconds), setting))
		lines[setting], slowest = append(lines[setting], point{X: float64(places[row[key]]), Y: seconds, Title: title}), max(slowest, seconds)
	}
	if slowest == 0 {
		return sweepChart{}, false
	}
	c := sweepChart{newChart(namedAxis(keys[key], values), linearAxis("GPU time", slowest, units.Duration)), max(0, len(settings)-colors)}
	for i, setting := range settings[:len(settings)-c.Hidden] {
		c.addSeries(setting, i, true, lines[setting])
	}
	return c, true
}
