package correlate

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/perf/internal/records"
	"github.com/wavejit/wavejit/runtime"
)

// time is one row of one side, in seconds.
type time struct {
	program, size string
	seconds       float64
	low, high     float64 // zero without an interval
	record        *runtime.Result
}

// key lets the file program_size.json, or program/size.json, meet a CSV's row, in any letter case.
func (t *time) key() string { return strings.ToLower(strings.TrimSuffix(t.program+"_"+t.size, "_")) }

func readRecord(path string) (*runtime.Result, error) {
	record, err := records.Read(path)
	if err != nil {
		return nil, err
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
