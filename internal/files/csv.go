package files

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// FindHeader starts to read a table as a spreadsheet may save it: the header is the first row that
// isHeader accepts, and whatever separates its cells separates all. The reader is nil without one.
func FindHeader(data []byte, isHeader func(row []string) bool) (reader *csv.Reader, header []string) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(Text(data)))
	for _, separator := range ",;\t" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for row, err := reader.Read(); !errors.Is(err, io.EOF); row, err = reader.Read() {
			if err == nil && isHeader(row) {
				return reader, row
			}
		}
	}
	return nil, nil
}

// ReadCSV reads back a table of WriteCSV's that has a certain column, though a spreadsheet has saved
// it since. Blank rows are left out, and no other is shorter than the header.
func ReadCSV(path string, limit int64, column string) (header []string, rows [][]string, err error) {
	data, err := Read(path, limit)
	if err != nil {
		return nil, nil, err
	}
	reader, header := FindHeader(data, func(row []string) bool {
		return slices.ContainsFunc(row, func(cell string) bool { return strings.EqualFold(fromText(cell), column) })
	})
	if reader == nil {
		return nil, nil, fmt.Errorf("%s has no column %s", path, column)
	}
	all, err := reader.ReadAll()
	if err != nil {
		return nil, nil, about(path, err)
	}
	for _, row := range slices.Insert(all, 0, header) {
		cells := make([]string, max(len(row), len(header)))
		for i, cell := range row {
			cells[i] = fromText(cell)
		}
		if strings.Join(cells, "") != "" {
			rows = append(rows, cells)
		}
	}
	return rows[0], rows[1:], nil
}

// fromText undoes asText, and any padding.
func fromText(cell string) string {
	cell = strings.TrimSpace(cell)
	if bare := strings.TrimPrefix(cell, "'"); asText(bare) == cell {
		return bare
	}
	return cell
}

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
