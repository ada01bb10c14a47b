package launch

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// document is a launch file's place, its text, and the first thing found wrong with it.
type document struct {
	path string
	text []byte
	err  error
}

// table is a TOML table whose keys may be in any letter case. Its methods return zero values for
// what is absent or wrong, and note what is wrong in the document.
type table struct {
	*document
	keys   []string // that lead to it; an index in an array of tables is one
	values map[string]any
}

func parseDocument(path string, data []byte) (table, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	root := table{document: &document{path: path, text: text}}
	if err == nil {
		err = toml.Unmarshal(text, &root.values)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return root, fmt.Errorf("%s:%d: %s", path, line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if err != nil {
		return root, fmt.Errorf("%s: %w", path, err)
	}
	return root, nil
}

// errorAt places an error at the line of a key of the table, or else of the table itself.
func (t table) errorAt(key string, err error) error {
	if line := lineOf(t.text, append(slices.Clone(t.keys), t.spelling(key))); line > 0 {
		return fmt.Errorf("%s:%d: %w", t.path, line, err)
	}
	return fmt.Errorf("%s: %w", t.path, err)
}

func (t table) failf(key, format string, args ...any) {
	if t.err == nil {
		t.err = t.errorAt(key, fmt.Errorf(format, args...))
	}
}

// lineOf returns the line of the first expression that shares the most leading keys with want.
func lineOf(text []byte, want []string) (line int) {
	var (
		parser unstable.Parser
		header []string
		best   int
	)
	seen := map[string]int{}
	for parser.Reset(text); parser.NextExpression(); {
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
			best, line = shared, 1+bytes.Count(text[:offset], []byte("\n"))
		}
	}
	return line
}

// spelling returns a key as the file has it.
func (t table) spelling(key string) string {
	if _, exact := t.values[key]; !exact {
		for written := range t.values {
			if strings.EqualFold(written, key) {
				return written
			}
		}
	}
	return key
}

// allow refuses other keys than these, and any of them twice.
func (t table) allow(keys ...string) {
	var seen []string
	for _, written := range slices.Sorted(maps.Keys(t.values)) {
		key := strings.ToLower(written)
		if !slices.Contains(keys, key) {
			t.failf(written, "unknown key %q: the keys here are %s", written, strings.Join(keys, ", "))
		} else if slices.Contains(seen, key) {
			t.failf(written, "%s is given twice", key)
		}
		seen = append(seen, key)
	}
}

func (t table) get(key string) any { return t.values[t.spelling(key)] }

func (t table) has(key string) bool { return t.get(key) != nil }

func (t table) require(keys ...string) {
	for _, key := range keys {
		if !t.has(key) {
			t.failf(key, "%s is missing", key)
		}
	}
}

// list returns the elements of an array. A lone value stands for an array of one.
func (t table) list(key string) []any {
	switch value := t.get(key).(type) {
	case nil:
		return nil
	case []any:
		return value
	default:
		return []any{value}
	}
}

func (t table) child(key string, value any, index ...string) table {
	values, ok := value.(map[string]any)
	if !ok && value != nil {
		t.failf(key, "%s must be a table", key)
	}
	return table{t.document, slices.Concat(t.keys, []string{t.spelling(key)}, index), values}
}

// tables returns an array of tables, or a lone table.
func (t table) tables(key string) []table {
	if lone, ok := t.get(key).(map[string]any); ok {
		return []table{t.child(key, lone)}
	}
	var children []table
	for i, value := range t.list(key) {
		children = append(children, t.child(key, value, strconv.Itoa(i)))
	}
	return children
}

func (t table) string(key string) string {
	text, ok := t.get(key).(string)
	if t.has(key) && (!ok || text == "") {
		t.failf(key, "%s must be some text in quotes", key)
	}
	return text
}

// whole accepts a whole number in either notation, such as 1e6.
func whole(value any) (int, bool) {
	if f, ok := value.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1<<62 {
		return int(f), true
	}
	n, ok := value.(int64)
	return int(n), ok
}

func (t table) integer(key string, least int) int {
	n, ok := whole(t.get(key))
	if t.has(key) && (!ok || n < least) {
		t.failf(key, "%s must be a whole number, at least %d, not %#v", key, least, t.get(key))
		return 0
	}
	return n
}

// sizes returns a list of at most limit positive whole numbers.
func (t table) sizes(key string, limit int) []int {
	var sizes []int
	for _, value := range t.list(key) {
		n, ok := whole(value)
		if !ok || n < 1 {
			t.failf(key, "%s must hold whole numbers, at least 1, not %#v", key, value)
			return nil
		}
		sizes = append(sizes, n)
	}
	if t.has(key) && (len(sizes) == 0 || len(sizes) > limit) {
		t.failf(key, "%s must have 1 to %d sizes", key, limit)
	}
	return sizes
}
