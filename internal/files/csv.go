package files

import (
	"encoding/csv"
	"io"
	"iter"
	"strconv"
	"strings"
)

// WriteCSV replaces a file with a table. Text that a spreadsheet would take for a formula gets an
// apostrophe before it.
func WriteCSV(path string, rows iter.Seq[[]string]) error {
	return Write(path, func(w io.Writer) error {
		table := csv.NewWriter(w)
		for row := range rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = asText(cell)
			}
			if err := table.Write(cells); err != nil {
				return err
			}
		}
		table.Flush()
		return table.Error()
	})
}

func asText(cell string) string {
	if cell == "" || !strings.ContainsAny(cell[:1], "=+-@\t\r") {
		return cell
	}
	if _, err := strconv.ParseFloat(cell, 64); err == nil {
		return cell
	}
	return "'" + cell
}
