package spec

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/docker/go-units"
)

// field is one key of a description.
type field struct {
	key       string
	value     reflect.Value
	low, high float64
	fallback  string // the value if none is given, or empty if one must be
	policy    string // the kind that it names, if it does
}

// fields lists the keys of g in the order in which they print.
func (g *GPU) fields() []field { return appendFields(nil, "", reflect.ValueOf(g).Elem()) }

func appendFields(list []field, prefix string, table reflect.Value) []field {
	for member, value := range table.Fields() {
		key := prefix + member.Tag.Get("toml")
		switch {
		case !member.IsExported():
		case value.Kind() == reflect.Struct:
			list = appendFields(list, key+".", value)
		default:
			f := field{key: key, value: value, fallback: member.Tag.Get("default"), policy: member.Tag.Get("policy")}
			low, high, _ := strings.Cut(member.Tag.Get("range"), ",")
			f.low, _ = strconv.ParseFloat(low, 64)
			f.high, _ = strconv.ParseFloat(high, 64)
			list = append(list, f)
		}
	}
	return list
}

// Keys lists every key of a description.
func Keys() []string {
	var keys []string
	for _, f := range new(GPU).fields() {
		keys = append(keys, f.key)
	}
	return keys
}

func findField(fields []field, key string) (field, error) {
	if at := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); at >= 0 {
		return fields[at], nil
	}
	return field{}, fmt.Errorf("unknown key %q; the nearest is %q", key, nearest(key, Keys()))
}

// nearest picks the choice that word most likely meant: a misspelling or an abbreviation of it.
func nearest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	distance := func(choice string) int {
		if len(word) > 2 && strings.Contains(choice, word) {
			return 1
		}
		return 2 * levenshtein.ComputeDistance(word, choice)
	}
	return slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
}

// set parses text into the field and checks its range.
func (f field) set(text string) error {
	if f.value.Kind() == reflect.String {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return fmt.Errorf("%s: %q is not one line of UTF-8 text", f.key, text)
		}
		if f.policy != "" {
			text = strings.ToLower(strings.TrimSpace(text))
		}
		f.value.SetString(text)
		return nil
	}
	number, err := f.parse(text)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %q is not %w", f.key, text, err)
	case !(number >= f.low && number <= f.high):
		return fmt.Errorf("%s must be from %s to %s, not %s", f.key, f.format(f.low), f.format(f.high), text)
	case f.value.CanFloat():
		f.value.SetFloat(number)
	default:
		f.value.SetInt(int64(number))
	}
	return nil
}

func (f field) isSize() bool { return f.value.Type() == reflect.TypeFor[Size]() }

func (f field) parse(text string) (float64, error) {
	if f.isSize() {
		size, err := units.RAMInBytes(text)
		if err != nil {
			return 0, errors.New("a size such as 64KiB")
		}
		return float64(size), nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if f.value.CanInt() && (err != nil || number != math.Trunc(number)) {
		return 0, errors.New("a whole number")
	}
	if err != nil {
		return 0, errors.New("a number")
	}
	return number, nil
}

func (f field) format(number float64) string {
	if f.isSize() {
		return Size(number).String()
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// literal writes the field's value as TOML.
func (f field) literal() string {
	switch {
	case f.value.Kind() == reflect.String:
		return strconv.Quote(f.value.String())
	case f.isSize():
		return strconv.Quote(Size(f.value.Int()).String())
	case f.value.CanInt():
		return f.format(float64(f.value.Int()))
	}
	return f.format(f.value.Float())
}

// TOML prints every key of g with the origin of its value. Load reads the text back.
func (g *GPU) TOML() string {
	var out strings.Builder
	current := ""
	for _, f := range g.fields() {
		key := f.key
		if table, member, found := strings.Cut(key, "."); found {
			if key = member; table != current {
				current = table
				fmt.Fprintf(&out, "\n[%s]\n", table)
			}
		}
		line := key + " = " + f.literal()
		if f.value.Kind() != reflect.String || f.policy != "" {
			line = fmt.Sprintf("%-28s # %s", line, g.notes[f.key])
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}
