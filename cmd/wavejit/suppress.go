package main

import (
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime"
)

// suppressFlag is --suppress. It gives the options the rules of its files: the lines that are neither
// blank nor comments.
type suppressFlag struct {
	options *runtime.Options
	paths   []string
}

func (f *suppressFlag) Type() string       { return "FILE" }
func (f *suppressFlag) String() string     { return strings.Join(f.paths, ",") }
func (f *suppressFlag) GetSlice() []string { return f.paths }
func (f *suppressFlag) Append(path string) error {
	return f.Set(path)
}

func (f *suppressFlag) Replace(paths []string) error {
	f.paths, f.options.Suppress = nil, nil
	for _, path := range paths {
		if err := f.Set(path); err != nil {
			return err
		}
	}
	return nil
}

func (f *suppressFlag) Set(path string) error {
	const largest = 64 << 10 // the rules reach a program in its environment
	data, err := files.Read(path, largest)
	if err != nil {
		return err
	}
	for _, line := range strings.FieldsFunc(string(files.Text(data)), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if rule, _, _ := strings.Cut(line, "#"); strings.TrimSpace(rule) != "" {
			f.options.Suppress = append(f.options.Suppress, strings.TrimSpace(rule))
		}
	}
	f.paths = append(f.paths, path)
	return nil
}

func (f *suppressFlag) files() []files.Use { return files.Uses("the suppression file", f.paths...) }
