// Package sweep keeps the results of running one workload on a grid of GPU designs.
//
// Each point has files of its own, named for what was run, so any number of processes on any
// machines can fill one folder, and a sweep that is run again does only what is missing.
package sweep

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime"
)

// maxPoints is the largest grid.
const maxPoints = 100_000

// Sweep is a grid of points, and the folder of their results.
type Sweep struct {
	Folder string
	Keys   []string
	Points []Point // with the last key varying fastest
	// Log, if set, is told the id of a Slurm job, and what sbatch says.
	Log io.Writer
}

// Point is one design.
type Point struct {
	Values []string // one for each key
	stem   string   // of the paths of its files
	tabled []string // in a folder without an index, the results to show if the record is gone
}

// New makes the grid of some KEY=A,B,... lists. What workload returns for a point must differ
// whenever anything but its values would change its result.
func New(folder string, lists []string, workload func(*Sweep, Point) string) (*Sweep, error) {
	s := &Sweep{Folder: folder, Points: []Point{{}}}
	for _, list := range lists {
		key, values, err := parseList(list)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(s.Keys, key):
			return nil, fmt.Errorf("%s is varied twice", key)
		case len(s.Points)*len(values) > maxPoints:
			return nil, fmt.Errorf("the sweep has more than the limit of %d points", maxPoints)
		}
		var grown []Point
		for _, p := range s.Points {
			for _, value := range values {
				grown = append(grown, Point{Values: append(slices.Clone(p.Values), value)})
			}
		}
		s.Keys, s.Points = append(s.Keys, key), grown
	}
	for i, p := range s.Points {
		digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", workload(s, p), s.Keys, p.Values))
		s.Points[i].stem = filepath.Join(folder, fmt.Sprintf("point-%x", digest[:8]))
	}
	return s, nil
}

func parseList(list string) (key string, values []string, err error) {
	key, rest, _ := strings.Cut(list, "=")
	key = strings.ToLower(strings.TrimSpace(key))
	seen := map[string]bool{"": true}
	for value := range strings.SplitSeq(rest, ",") {
		if value = strings.TrimSpace(value); !seen[value] {
			values, seen[value] = append(values, value), true
		}
	}
	if key == "" || len(values) == 0 {
		return "", nil, fmt.Errorf("%q is not of the form KEY=A,B", list)
	}
	return key, values, nil
}

func (p Point) recordPath() string { return p.stem + ".json" }

func (p Point) errorPath() string { return p.stem + ".error" }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Done reports whether the point has a result.
func (p Point) Done() bool { return p.stem != "" && exists(p.recordPath()) }

// Tried reports whether the point has a result or an error.
func (p Point) Tried() bool { return p.Done() || exists(p.errorPath()) }

// Succeed stores the point's result.
func (p Point) Succeed(result *runtime.Result) error {
	return files.Write(p.recordPath(), func(w io.Writer) error { return json.NewEncoder(w).Encode(result) })
}

// Fail stores why the point has no result.
func (p Point) Fail(cause error) error {
	return files.Write(p.errorPath(), func(w io.Writer) error {
		_, err := fmt.Fprintln(w, strings.Join(strings.Fields(cause.Error()), " "))
		return err
	})
}

// Outputs lists the files that a run replaces, besides those that are named for points.
func (s *Sweep) Outputs() []string {
	return []string{filepath.Join(s.Folder, TableName), filepath.Join(s.Folder, indexName)}
}

// Begin makes the folder and its index, forgets earlier errors, and returns the indices of the points to run.
func (s *Sweep) Begin() ([]int, error) {
	if err := os.MkdirAll(s.Folder, 0o777); err != nil {
		return nil, err
	}
	var pending []int
	for i, p := range s.Points {
		if err := os.Remove(p.errorPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !p.Done() {
			pending = append(pending, i)
		}
	}
	return pending, cmp.Or(files.CheckWritable(filepath.Join(s.Folder, TableName)), s.writeIndex())
}
