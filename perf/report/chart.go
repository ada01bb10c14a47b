package report

import (
	"fmt"
	"math"
	"strconv"
)

// The plotting area of a chart, within the template's view box.
const (
	chartLeft, chartRight = 70, 620
	chartTop, chartBottom = 15, 290
)

// chart is lines and dots, in the coordinates of its picture.
type chart struct {
	X, Y   axis
	Series []series
	Roofs  []roof
}

type axis struct {
	Label string
	Ticks []tick
	// place gives a value's position from 0 to 1.
	place func(float64) float64
}

type tick struct {
	At    float64
	Label string
}

type series struct {
	Name   string
	Color  int
	Line   string // the points of a polyline, if they are joined
	Points []point
}

// point is drawn as a dot if it has a title.
type point struct {
	X, Y  float64
	Title string
	Mark  string // a character to write in the dot
}

// roof is a straight line with a label along it.
type roof struct {
	From, To point
	Label    string
	At       point // where the label begins, or on a level roof ends
	Degrees  float64
}

// addRoof staggers the labels of sloping roofs, which may lie close together.
func (c *chart) addRoof(label string, from, to point) {
	const margin, stagger = 8, 105
	r := roof{From: c.locate(from), To: c.locate(to), Label: label}
	r.At = r.To
	if angle := math.Atan2(r.To.Y-r.From.Y, r.To.X-r.From.X); from.Y != to.Y {
		along := margin + stagger*float64(len(c.Roofs)%2)
		r.At, r.Degrees = point{X: r.From.X + along*math.Cos(angle), Y: r.From.Y + along*math.Sin(angle)}, angle*180/math.Pi
	}
	c.Roofs = append(c.Roofs, r)
}

func (c *chart) locate(p point) point {
	p.X, p.Y = across(c.X.place(p.X)), up(c.Y.place(p.Y))
	return p
}

func logAxis(label string, low, high float64) axis {
	a := axis{Label: label, place: func(v float64) float64 { return math.Log(min(max(v, low), high)/low) / math.Log(high/low) }}
	for power := math.Round(math.Log10(low)); power <= math.Round(math.Log10(high)); power++ {
		v := math.Pow(10, power)
		a.Ticks = append(a.Ticks, tick{a.place(v), strconv.FormatFloat(v, 'f', -1, 32)})
	}
	return a
}

// linearAxis runs from zero to a round number at or above high, which is positive.
func linearAxis(label string, high float64, format func(float64) string) axis {
	step := math.Pow(10, math.Floor(math.Log10(high/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if high/step > 6 {
			step *= factor
		}
	}
	steps := math.Ceil(high / step)
	a := axis{Label: label, place: func(v float64) float64 { return v / (steps * step) }}
	for i := 0.0; i <= steps; i++ {
		a.Ticks = append(a.Ticks, tick{i / steps, format(i * step)})
	}
	return a
}

// namedAxis spaces names evenly. A value is an index into them.
func namedAxis(label string, names []string) axis {
	const mostTicks = 10
	a := axis{Label: label, place: func(i float64) float64 { return (i + 0.5) / float64(len(names)) }}
	for i := 0; i < len(names); i += (len(names) + mostTicks - 1) / mostTicks {
		a.Ticks = append(a.Ticks, tick{a.place(float64(i)), names[i]})
	}
	return a
}

func across(part float64) float64 { return chartLeft + part*(chartRight-chartLeft) }

func up(part float64) float64 { return chartBottom - part*(chartBottom-chartTop) }

func newChart(x, y axis) *chart {
	for i, t := range x.Ticks {
		x.Ticks[i].At = across(t.At)
	}
	for i, t := range y.Ticks {
		y.Ticks[i].At = up(t.At)
	}
	return &chart{X: x, Y: y}
}

func (c *chart) addSeries(name string, color int, joined bool, points []point) {
	s := series{Name: name, Color: color}
	for _, p := range points {
		if p = c.locate(p); joined {
			s.Line += fmt.Sprintf("%.1f,%.1f ", p.X, p.Y)
		}
		if p.Title != "" {
			s.Points = append(s.Points, p)
		}
	}
	c.Series = append(c.Series, s)
}
