package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
)

const (
	// indexName is the file that lists the points. It does not end in .json, as only records do.
	indexName    = "points.index"
	indexFormat  = 1
	maxIndexSize = 256 << 20
)

// index is the JSON in that file.
type index struct {
	Format int          `json:"format"`
	Keys   []string     `json:"keys"`
	Points []indexPoint `json:"points"`
}

type indexPoint struct {
	Values []string `json:"values"`
	Record string   `json:"record"`
}

var recordName = regexp.MustCompile(`^point-[0-9a-f]{16}\.json$`)

// pointIn returns the point of a folder that has a record of that name, or is to have it.
func pointIn(folder, record string, values []string) Point {
	return Point{Values: values, stem: filepath.Join(folder, strings.TrimSuffix(record, ".json"))}
}

func (s *Sweep) writeIndex() error {
	listed := index{Format: indexFormat, Keys: s.Keys}
	for _, p := range s.Points {
		listed.Points = append(listed.Points, indexPoint{p.Values, filepath.Base(p.recordPath())})
	}
	return files.Write(filepath.Join(s.Folder, indexName), func(w io.Writer) error { return json.NewEncoder(w).Encode(listed) })
}

// Open returns the sweep that last ran in a folder, finished or not.
func Open(folder string) (*Sweep, error) {
	path := filepath.Join(folder, indexName)
	text, err := files.Read(path, maxIndexSize)
	if errors.Is(err, fs.ErrNotExist) {
		return openByTable(folder)
	} else if err != nil {
		return nil, err
	}
	var listed index
	if err := json.Unmarshal(files.Text(text), &listed); err != nil {
		return nil, fmt.Errorf("%s is damaged; run the sweep again to write it anew: %w", path, err)
	}
	if listed.Format != indexFormat {
		return nil, fmt.Errorf("%s has format %d, and this wavejit reads format %d", path, listed.Format, indexFormat)
	}
	s := &Sweep{Folder: folder, Keys: listed.Keys}
	for i, p := range listed.Points {
		if len(p.Values) != len(s.Keys) || !recordName.MatchString(p.Record) {
			return nil, fmt.Errorf("%s is damaged at point %d; run the sweep again to write it anew", path, i)
		}
		s.Points = append(s.Points, pointIn(folder, p.Record, p.Values))
	}
	return s, nil
}
