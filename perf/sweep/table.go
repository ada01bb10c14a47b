package sweep

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/perf/internal/records"
)

// TableName is the name of the file that WriteTable writes.
const TableName = "results.csv"

// resultColumns follow those of the keys.
var resultColumns = []string{"cycles", "seconds", "instructions", "dispatches", "record", "error"}

// Table returns a header and a row for each point, from the records, and the errors of the points
// without a result. It has nothing that depends on the host.
func (s *Sweep) Table() (rows [][]string, failures []string) {
	rows = [][]string{slices.Concat(s.Keys, resultColumns)}
	for _, p := range s.Points {
		cells, err := p.cells()
		if err != nil {
			cells = []string{"", "", "", "", "", err.Error()}
			failures = append(failures, fmt.Sprintf("%s: %v", strings.Join(p.Values, ", "), err))
		}
		rows = append(rows, slices.Concat(p.Values, cells))
	}
	return rows, failures
}

// WriteTable writes the Table to the folder, and returns its failures.
func (s *Sweep) WriteTable() (failures []string, err error) {
	rows, failures := s.Table()
	return failures, errors.Join(s.writeIndex(), files.WriteCSV(filepath.Join(s.Folder, TableName), slices.Values(rows)))
}

func (p Point) cells() ([]string, error) {
	if !p.Done() {
		if p.tabled != nil {
			return p.tabled, nil
		}
		if cause, err := os.ReadFile(p.errorPath()); err == nil {
			return nil, errors.New(strings.TrimSpace(string(cause)))
		}
		return nil, errors.New("it did not finish")
	}
	result, err := records.Read(p.recordPath())
	if err != nil {
		return nil, fmt.Errorf("%w; remove it to run the point again", err)
	}
	total := result.Total
	cycles, seconds := strconv.FormatUint(total.Cycles, 10), strconv.FormatFloat(total.Seconds, 'g', 10, 64)
	if total.Cycles == 0 {
		cycles, seconds = "", ""
	}
	return []string{
		cycles, seconds, strconv.FormatUint(total.Instructions, 10), strconv.Itoa(len(result.Dispatches)),
		filepath.Base(p.recordPath()), "",
	}, nil
}
