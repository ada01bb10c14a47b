// Package tomlfile parses users' TOML, and places errors at its lines.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wavejit/wavejit/internal/files"
)

// maxKeys bounds the decoder's search for duplicate keys, which takes quadratic time.
const maxKeys = 50_000

// File is a valid TOML document.
type File struct {
	Path   string
	Text   []byte
	Values map[string]any
}

// Parse reads the contents of the file at path. Its errors name both the file and the line.
func Parse(path string, data []byte) (*File, error) {
	f := &File{Path: path, Text: files.Text(data)}
	if hasTooManyKeys(f.Text) {
		return nil, fmt.Errorf("%s: the file has more than the limit of %d keys", path, maxKeys)
	}
	err := toml.Unmarshal(f.Text, &f.Values)
	// Text that is pasted from a web page has no-break spaces.
	if noBreak := []byte("\u00a0"); err != nil && bytes.Contains(f.Text, noBreak) {
		return Parse(path, bytes.ReplaceAll(f.Text, noBreak, []byte(" ")))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, fmt.Errorf("%s:%d: %s", path, line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func hasTooManyKeys(text []byte) bool {
	var parser unstable.Parser
	keys := 0
	for parser.Reset(text); keys <= maxKeys && parser.NextExpression(); {
		keys += countKeys(parser.Expression())
	}
	return keys > maxKeys
}

func countKeys(node *unstable.Node) (keys int) {
	if node.Kind == unstable.Key {
		return 1
	}
	for children := node.Children(); children.Next(); {
		keys += countKeys(children.Node())
	}
	return keys
}

// ErrorAt places an error at the first expression that shares the most leading keys with these. An
// index in an array of tables counts as a key.
func (f *File) ErrorAt(keys []string, err error) error {
	if line := f.lineOf(keys); line > 0 {
		return fmt.Errorf("%s:%d: %w", f.Path, line, err)
	}
	return fmt.Errorf("%s: %w", f.Path, err)
}

func (f *File) lineOf(want []string) (line int) {
	var (
		parser unstable.Parser
		header []string
		best   int
	)
	seen := map[string]int{}
	for parser.Reset(f.Text); parser.NextExpression(); {
		expression := parser.Expression()
		var (
			keys   []string
			offset uint32
		)
		for parts := expression.Key(); parts.Next(); {
			keys, offset = append(keys, string(parts.Node().Data)), parts.Node().Raw.Offset
		}
		switch name := strings.Join(keys, "."); expression.Kind {
		case unstable.ArrayTable:
			keys = append(keys, strconv.Itoa(seen[name]))
			seen[name]++
			header = keys
		case unstable.Table:
			header = keys
		default:
			keys = slices.Concat(header, keys)
		}
		shared := 0
		for shared < min(len(keys), len(want)) && keys[shared] == want[shared] {
			shared++
		}
		if shared > best {
			best, line = shared, 1+bytes.Count(f.Text[:offset], []byte("\n"))
		}
	}
	return line
}
