package launch

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/internal/tomlfile"
)

// document is a launch file, and the first thing found wrong with it.
type document struct {
	*tomlfile.File
	err error
}

// table is a TOML table whose keys may be in any letter case. Its methods return zero values for
// what is absent or wrong, and note what is wrong in the document.
type table struct {
	*document
	keys   []string // that lead to it; an index in an array of tables is one
	values map[string]any
}

// errorAt places an error at the line of a key of the table, or else of the table itself.
func (t table) errorAt(key string, err error) error {
	return t.ErrorAt(append(slices.Clone(t.keys), t.spelling(key)), err)
}

func (t table) failf(key, format string, args ...any) {
	if t.err == nil {
		t.err = t.errorAt(key, fmt.Errorf(format, args...))
	}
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
