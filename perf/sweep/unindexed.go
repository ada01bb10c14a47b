package sweep

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/internal/tomlfile"
	"github.com/wavejit/wavejit/timing"
)

// openByTable opens a folder without an index, as the first release left them. Only its table says
// which design each record is of, and its owner may have added rows and columns, or moved them.
func openByTable(folder string) (*Sweep, error) {
	path := filepath.Join(folder, TableName)
	header, rows, err := files.ReadCSV(path, maxIndexSize, "cycles")
	if err != nil {
		return nil, fmt.Errorf("%s is not the folder of a sweep: %w", folder, err)
	}
	for i, name := range header {
		header[i] = strings.Join(strings.Fields(strings.ToLower(name)), "_")
	}
	s := &Sweep{Folder: folder}
	if s.Keys, err = keysAmong(header); err != nil {
		return nil, err
	}
	for _, row := range rows {
		cell := func(column string) string {
			if at := slices.Index(header, column); at >= 0 {
				return row[at]
			}
			return ""
		}
		var p Point
		if record := strings.ToLower(cell("record")); recordName.MatchString(record) {
			p = pointIn(folder, record, nil)
		} else if slices.Contains(header, "record") && cell("error") == "" {
			continue // a note or a sum
		}
		for _, key := range s.Keys {
			p.Values = append(p.Values, cell(key))
		}
		for _, column := range resultColumns {
			p.tabled = append(p.tabled, cell(column))
		}
		s.Points = append(s.Points, p)
	}
	if len(s.Keys) == 0 || len(s.Points) == 0 {
		return nil, fmt.Errorf("%s has no row of a point, or no column of a varied key", path)
	}
	return s, nil
}

// keysAmong returns the names that a sweep can vary.
func keysAmong(names []string) (keys []string, err error) {
	gpu, err := timing.Load(timing.DefaultGPU)
	if err != nil {
		return nil, err
	}
	description, err := tomlfile.Parse(gpu.Name, []byte(gpu.TOML()))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if first, _, _ := strings.Cut(name, "."); name == "gpu" || description.Values[first] != nil {
			keys = append(keys, name)
		}
	}
	return keys, nil
}
