package correlate

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime"
)

const largestFile = 1 << 30

// time is one row of one side, in seconds.
type time struct {
	program, size string
	seconds       float64
	low, high     float64 // zero without an interval
	record        *runtime.Result
}

// key lets the file program_size.json, or program/size.json, meet a CSV's row.
func (t *time) key() string { return strings.TrimSuffix(t.program+"_"+t.size, "_") }

func readFile(path string) ([]byte, error) {
	text, err := files.Read(path, largestFile)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

func readRecord(path string) (*runtime.Result, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var head struct{ Schema *int }
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, fmt.Errorf("%s is no result record: %w", path, err)
	}
	record := runtime.NewResult("")
	switch {
	case head.Schema == nil:
		return nil, fmt.Errorf("%s is no result record: it has no schema", path)
	case *head.Schema != record.Schema:
		return nil, fmt.Errorf("%s has schema %d, and this wavejit reads schema %d", path, *head.Schema, record.Schema)
	}
	if err := json.Unmarshal(text, record); err != nil {
		return nil, fmt.Errorf("%s is no result record: %w", path, err)
	}
	if !slices.ContainsFunc(record.Dispatches, func(d runtime.Dispatch) bool { return d.Seconds > 0 }) {
		return nil, fmt.Errorf("%s holds no times: it has no dispatches, or timing was off", path)
	}
	return record, nil
}

// add counts the time of a dispatch.
func (t *time) add(d *runtime.Dispatch) {
	t.seconds += d.Seconds
	if d.CyclesHigh > 0 {
		t.low += d.Seconds * (float64(d.CyclesLow) / float64(d.Cycles))
		t.high += d.Seconds * (float64(d.CyclesHigh) / float64(d.Cycles))
	}
}

// readSet reads a CSV, a folder of records, or one record as a set of one.
func readSet(path string, o Options) ([]time, error) {
	if isCSV(path) {
		return readCSV(path, o.Column)
	}
	var set []time
	err := filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || file != path && !strings.EqualFold(filepath.Ext(file), ".json") {
			return err
		}
		record, err := readRecord(file)
		if err != nil {
			return err
		}
		t := time{program: strings.TrimSuffix(entry.Name(), filepath.Ext(file)), record: record}
		if folder := filepath.Dir(file); file != path && folder != filepath.Clean(path) {
			t.program, t.size = filepath.Base(folder), t.program
		}
		launches := launchesOf(record)
		if len(launches)%o.Repeats != 0 {
			return fmt.Errorf("%s: its %d dispatches are not %d repeats of the same", file, len(launches), o.Repeats)
		}
		for _, d := range launches[len(launches)-len(launches)/o.Repeats:] {
			t.add(d)
		}
		set = append(set, t)
		return nil
	})
	if err == nil && len(set) == 0 {
		err = fmt.Errorf("%s holds no .json records", path)
	}
	return set, err
}

// launchesOf leaves out the blits, whose number depends on a language runtime's state.
func launchesOf(record *runtime.Result) (launches []*runtime.Dispatch) {
	for i := range record.Dispatches {
		if d := &record.Dispatches[i]; !d.Blit {
			launches = append(launches, d)
		}
	}
	return launches
}

func isCSV(path string) bool { return strings.EqualFold(filepath.Ext(path), ".csv") }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func readCSV(path, column string) ([]time, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(text))
	reader.TrimLeadingSpace = true
	rows, err := reader.ReadAll()
	if err == nil && len(rows) < 2 {
		err = errors.New("it needs a header and at least one row")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var at [3]int
	for i, name := range []string{"kernel_name", "problem_size", column} {
		at[i] = slices.IndexFunc(rows[0], func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
		if at[i] < 0 {
			return nil, fmt.Errorf("%s has no column %s, only %s", path, name, strings.Join(rows[0], ", "))
		}
	}
	var set []time
	for i, row := range rows[1:] {
		if strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		ms, err := strconv.ParseFloat(strings.TrimSpace(row[at[2]]), 64)
		if err != nil || !(ms > 0) || math.IsInf(ms, 0) {
			return nil, fmt.Errorf("%s: row %d: %s is %q, not a time in milliseconds", path, i+2, column, row[at[2]])
		}
		set = append(set, time{program: strings.TrimSpace(row[at[0]]), size: strings.TrimSpace(row[at[1]]), seconds: ms / 1e3})
	}
	return set, nil
}
