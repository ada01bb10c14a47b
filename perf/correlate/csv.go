package correlate

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/wavejit/wavejit/internal/files"
)

const (
	largestCSV    = 256 << 20
	programColumn = "kernel_name"
	sizeColumn    = "problem_size"
)

// readCSV reads a table as a spreadsheet may save it.
func readCSV(path, column string) ([]time, error) {
	data, err := files.Read(path, largestCSV)
	if err != nil {
		return nil, err
	}
	reader, header := files.FindHeader(data, func(row []string) bool { return findColumn(row, programColumn) >= 0 })
	if reader == nil {
		return nil, fmt.Errorf("%s needs a header with the columns %s, %s and %s", path, programColumn, sizeColumn, column)
	}
	set, line, err := readRows(reader, header, column)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return set, nil
}

var formattedWhole = regexp.MustCompile(`^(\d+)\.0{1,2}$|^(\d{1,3}(?:[,. \x{a0}\x{202f}]\d{3})+)$`)

// plainSize undoes a spreadsheet's format of a whole number, as in 1,024 and 1024.0.
func plainSize(cell string) string {
	match := formattedWhole.FindStringSubmatch(cell)
	if match == nil {
		return cell
	}
	return strings.Join(strings.FieldsFunc(match[1]+match[2], func(r rune) bool { return !unicode.IsDigit(r) }), "")
}

func findColumn(header []string, name string) int {
	words := func(text string) string { return strings.Join(strings.Fields(strings.ReplaceAll(text, "_", " ")), " ") }
	return slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(words(cell), words(name)) })
}

// readRows reads what follows the header. It returns the line of an error.
func readRows(reader *csv.Reader, header []string, column string) (set []time, line int, err error) {
	line, _ = reader.FieldPos(0)
	var at [3]int
	for i, name := range []string{programColumn, sizeColumn, column} {
		if at[i] = findColumn(header, name); at[i] < 0 {
			return nil, line, fmt.Errorf("there is no column %s, only %s", name, strings.Join(header, ", "))
		}
	}
	for {
		row, err := reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, syntax.Line, syntax.Err
		}
		if err != nil {
			break
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		for len(row) > 0 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		if len(row) == 0 {
			continue
		}
		if line, _ = reader.FieldPos(0); len(row) <= slices.Max(at[:]) || len(row) > len(header) {
			return nil, line, fmt.Errorf("the row has %d cells, and the header %d", len(row), len(header))
		}
		number := row[at[2]]
		if reader.Comma == ';' { // which spreadsheets choose where the comma is the decimal mark
			number = strings.Replace(number, ",", ".", 1)
		}
		ms, err := strconv.ParseFloat(number, 64)
		if err != nil || !(ms > 0) || math.IsInf(ms, 0) {
			return nil, line, fmt.Errorf("%s is %q, not a time in milliseconds such as 0.25", column, row[at[2]])
		}
		set = append(set, time{program: row[at[0]], size: plainSize(row[at[1]]), seconds: ms / 1e3})
	}
	if len(set) == 0 {
		return nil, line, errors.New("no row follows the header")
	}
	return set, line, nil
}
