// Package units words quantities for people to read.
package units

import (
	"fmt"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Grouped prints numbers with commas between their thousands.
var Grouped = message.NewPrinter(language.English)

// Count words a whole number.
func Count[T int | uint64](n T) string { return Grouped.Sprintf("%d", n) }

// Duration words a time to about four digits.
func Duration(seconds float64) string {
	switch {
	case seconds < 1e-3:
		return fmt.Sprintf("%.4g us", seconds*1e6)
	case seconds < 1:
		return fmt.Sprintf("%.4g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

// Bytes words a size to about four digits.
func Bytes(n uint64) string {
	names := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	size := float64(n)
	for ; size >= 1024; size /= 1024 {
		names = names[1:]
	}
	return fmt.Sprintf("%.4g %s", size, names[0])
}
