// Package report turns result records into a page to read, and into the formats of other tools.
package report

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/internal/units"
	"github.com/wavejit/wavejit/perf/internal/records"
	"github.com/wavejit/wavejit/runtime"
)

// exporters are the formats other than HTML, by the extension of their files.
var exporters = map[string]func(path string, record *runtime.Result) error{
	".csv": writeCSV, ".json": writeTrace, ".pprof": writeProfile, ".gz": writeProfile,
}

// Write writes the report of some inputs, in the format that the extension of path names.
//
// A page (.html) takes one record, two to compare, or the folder of a sweep. A table (.csv), a
// Perfetto trace (.json) and a pprof profile (.pprof or .pb.gz) take one record.
func Write(path string, inputs ...string) error {
	if err := checkOutput(path, inputs); err != nil {
		return err
	}
	if isPage(path) {
		return writePage(path, inputs)
	}
	extension := strings.ToLower(filepath.Ext(path))
	export, known := exporters[extension]
	switch {
	case !known:
		return fmt.Errorf("%s: the output must end in .html, .csv, .json (a Perfetto trace) or .pprof", path)
	case len(inputs) != 1:
		return fmt.Errorf("a %s file is made from one record", extension)
	}
	record, err := records.Read(inputs[0])
	if err != nil {
		return err
	}
	return export(path, record)
}

// checkOutput keeps the inputs, and the table and the records of a sweep.
func checkOutput(path string, inputs []string) error {
	read := slices.Clone(inputs)
	for _, input := range inputs {
		entries, _ := os.ReadDir(input) // Only a folder has any.
		for _, entry := range entries {
			if !isPage(entry.Name()) {
				read = append(read, filepath.Join(input, entry.Name()))
			}
		}
	}
	return files.CheckApart(files.Uses("the output", path), files.Uses("the input", read...))
}

func isPage(path string) bool {
	extension := filepath.Ext(path)
	return strings.EqualFold(extension, ".html") || strings.EqualFold(extension, ".htm")
}

// page is what the template shows. It has a Run, with or without a Comparison, or a Sweep.
type page struct {
	Title      string
	Run        *run
	Comparison *comparison
	Sweep      *sweepPage
}

//go:embed page.html
var pageSource string

func writePage(path string, inputs []string) error {
	p, err := readPage(inputs)
	if err != nil {
		return err
	}
	layout, err := template.New("page").Funcs(template.FuncMap{
		"count": units.Count[uint64], "duration": units.Duration, "bytes": units.Bytes,
		"percent": func(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) },
		"px":      func(x float64) string { return fmt.Sprintf("%.1f", x) },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := layout.Execute(&html, p); err != nil {
		return err
	}
	return files.Write(path, func(w io.Writer) error {
		_, err := html.WriteTo(w)
		return err
	})
}

func readPage(inputs []string) (*page, error) {
	if len(inputs) == 0 || len(inputs) > 2 {
		return nil, errors.New("a page is made from one record, two records, or the folder of a sweep")
	}
	p := &page{Title: filepath.Base(inputs[len(inputs)-1])}
	if info, err := os.Stat(inputs[0]); err == nil && info.IsDir() && len(inputs) == 1 {
		p.Sweep, err = readSweep(inputs[0])
		return p, err
	}
	var runs []*run
	for _, path := range inputs {
		record, err := records.Read(path)
		if err != nil {
			return nil, err
		}
		if record.Incomplete {
			p.Title += " (" + filepath.Base(path) + " is incomplete: records were lost)"
		}
		runs = append(runs, newRun(path, record))
	}
	if p.Run = runs[len(runs)-1]; len(runs) == 2 {
		p.Comparison = compare(runs[0], runs[1])
	}
	return p, nil
}
