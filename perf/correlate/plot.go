package correlate

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strings"
)

// The layout, in pixels.
const (
	margin      = 64
	side        = 480
	legendWidth = 220
	legendRow   = 20
	legendRows  = side / legendRow
)

var colours = []string{
	"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31", "#7b4fb3", "#999999",
}

// WriteSVG plots the estimates against the references, on logarithmic axes.
func (c *Comparison) WriteSVG(w io.Writer) error {
	least, most := math.Inf(1), math.Inf(-1)
	for _, r := range c.Rows {
		least, most = min(least, r.Estimate, r.Reference), max(most, r.Estimate, r.Reference)
	}
	first, last := math.Floor(math.Log10(least)), math.Floor(math.Log10(most))+1
	x := func(seconds float64) float64 { return margin + side*(math.Log10(seconds)-first)/(last-first) }
	y := func(seconds float64) float64 { return side + margin*1.25 - x(seconds) }
	const top, bottom = margin / 4, side + margin/4

	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+
		"\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n", margin+side+legendWidth, bottom+margin)
	for decade := first; decade <= last; decade++ {
		seconds := math.Pow(10, decade)
		fmt.Fprintf(&b, `<path d="M%.1f %dV%dM%d %.1fh%d" stroke="#ddd"/>`, x(seconds), top, bottom, margin, y(seconds), side)
		fmt.Fprintf(&b, `<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, x(seconds), bottom+18, decadeLabel(int(decade)))
		fmt.Fprintf(&b, `<text x="%d" y="%.1f" text-anchor="end">%s</text>`+"\n", margin-4, y(seconds)+4, decadeLabel(int(decade)))
	}
	fmt.Fprintf(&b, `<path d="M%d %dl%d %d" stroke="#555"/>`+"\n", margin, bottom, side, -side)
	fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="middle">reference</text>`+"\n", margin+side/2, bottom+44)
	fmt.Fprintf(&b, `<text transform="translate(12 %d) rotate(-90)" text-anchor="middle">estimate</text>`+"\n", top+side/2)

	for i, program := range c.Programs() {
		colour, fill := colours[i%len(colours)], 0.7*float64(1-i/len(colours)%2)
		fmt.Fprintf(&b, `<g fill="%s" stroke="%[1]s" fill-opacity="%g">`+"\n", colour, fill)
		for _, r := range c.Rows {
			if r.Program == program {
				fmt.Fprintf(&b, `<circle cx="%.1f" cy="%.1f" r="3"><title>%s: %+.1f%%</title></circle>`+"\n",
					x(r.Reference), y(r.Estimate), escape(r.Program+" "+r.Size), 100*r.Deviation())
			}
		}
		if i < legendRows {
			fmt.Fprintf(&b, `<circle cx="%d" cy="%d" r="4"/><text x="%d" y="%d" stroke="none" fill="#000" fill-opacity="1">%s</text>`,
				margin+side+20, top+10+i*legendRow, margin+side+30, top+14+i*legendRow, escape(fmt.Sprintf("%.26s", program)))
		}
		b.WriteString("</g>\n")
	}
	b.WriteString("</svg>\n")
	_, err := b.WriteTo(w)
	return err
}

func decadeLabel(decade int) string {
	units := []string{"ns", "µs", "ms", "s"}
	unit := min(max((decade+9)/3, 0), len(units)-1)
	return fmt.Sprintf("%g %s", math.Pow10(decade+9-3*unit), units[unit])
}

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder never fails
	return b.String()
}
