package spec

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

//go:embed gpus/*.toml
var builtIn embed.FS

// Names lists the built-in descriptions, oldest first within each family.
var Names = []string{"r9nano", "mi25", "mi50", "mi100", "mi210", "mi300a", "mi300x", "mi355x", "rx6900xt", "rx7900xtx", "rx9070xt"}

const (
	maxFileBytes = 1 << 20
	maxBases     = 16
	inherited    = "assumed: as in "
)

// Load reads a built-in description or a file, and applies overrides of the form KEY=VALUE.
func Load(source string, overrides ...string) (*GPU, error) {
	g := &GPU{notes: map[string]string{}}
	fields := g.fields()
	if err := g.read(fields, source, "", 0); err != nil {
		return nil, err
	}
	for _, override := range overrides {
		key, text, found := strings.Cut(override, "=")
		if !found {
			return nil, fmt.Errorf("override %q is not of the form KEY=VALUE", override)
		}
		text = strings.Trim(strings.TrimSpace(text), `"'`)
		if err := g.set(fields, strings.TrimSpace(key), text, "assumed: overridden"); err != nil {
			return nil, err
		}
	}
	for _, f := range fields {
		if _, given := g.notes[f.key]; !given {
			return nil, fmt.Errorf(`%s: %s is missing; give it, or start from base = "mi300a"`, source, f.key)
		}
	}
	if err := g.validate(); err != nil {
		return nil, fmt.Errorf("GPU %s: %w", g.Name, err)
	}
	return g, nil
}

func (g *GPU) set(fields []field, key, text, note string) error {
	f, err := findField(fields, key)
	if err != nil {
		return err
	}
	g.notes[key] = note
	return f.set(text)
}

// read applies a description on top of its bases. A relative path starts from dir.
func (g *GPU) read(fields []field, source, dir string, depth int) error {
	if depth > maxBases {
		return fmt.Errorf("%s: base leads round in a circle, or through more than %d files", source, maxBases)
	}
	text, path, err := open(source, dir)
	if err != nil {
		return err
	}
	values, err := parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if base, found := values["base"]; found {
		delete(values, "base")
		if err := g.read(fields, base, filepath.Dir(path), depth+1); err != nil {
			return err
		}
		for key, note := range g.notes {
			if !strings.HasPrefix(note, inherited) {
				g.notes[key] = inherited + g.Name
			}
		}
	}
	g.Name, g.notes["name"] = strings.TrimSuffix(filepath.Base(path), ".toml"), ""
	if _, found := g.notes["product"]; !found {
		g.Product, g.notes["product"] = g.Name, ""
	}
	notes := comments(text)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := g.set(fields, key, values[key], cmp.Or(notes[key], "assumed")); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func open(source, dir string) (text []byte, path string, err error) {
	if name := strings.ToLower(source); slices.Contains(Names, name) {
		text, err = builtIn.ReadFile("gpus/" + name + ".toml")
		return text, name, err
	}
	if path = source; !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) && !strings.ContainsAny(source, `./\`) {
		return nil, "", fmt.Errorf("unknown GPU %q; the nearest is %s, of %s",
			source, nearest(source, Names), strings.Join(Names, ", "))
	}
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = file.Close() }()
	if text, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1)); len(text) > maxFileBytes {
		err = fmt.Errorf("%s: a GPU description may not exceed %s", path, Size(maxFileBytes))
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), path, err
}

// parse returns the text of each value, by dotted key.
func parse(text []byte) (map[string]string, error) {
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	values := map[string]string{}
	for key, value := range document {
		table, isTable := value.(map[string]any)
		if !isTable {
			values[key] = fmt.Sprint(value)
		}
		for member, value := range table {
			values[key+"."+member] = fmt.Sprint(value)
		}
	}
	return values, nil
}

// comments returns the comment that follows each value of a valid document, by dotted key.
func comments(text []byte) map[string]string {
	notes, table := map[string]string{}, ""
	parser := unstable.Parser{KeepComments: true}
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.Table {
			table = dottedKey(node) + "."
		} else if next := node.Next(); node.Kind == unstable.KeyValue && next != nil {
			notes[table+dottedKey(node)] = strings.TrimSpace(strings.TrimLeft(string(next.Data), "#"))
		}
	}
	return notes
}

func dottedKey(node *unstable.Node) string {
	var parts []string
	for key := node.Key(); key.Next(); {
		parts = append(parts, string(key.Node().Data))
	}
	return strings.Join(parts, ".")
}

// validate checks what the range of a single key cannot.
func (g *GPU) validate() error {
	for key, text := range map[string]string{"name": g.Name, "product": g.Product, "target": g.Target} {
		if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return fmt.Errorf("%s must be printable text, not %q", key, text)
		}
	}
	if g.ComputeUnits%g.CU.Pooled != 0 {
		return fmt.Errorf("compute_units (%d) must be a multiple of cu.pooled (%d)", g.ComputeUnits, g.CU.Pooled)
	}
	for _, p := range []struct {
		key   string
		value Size
	}{{"l1.line", g.L1.Line}, {"tlb.page", g.TLB.Page}, {"lds.banks", Size(g.LDS.Banks)}} {
		if p.value&(p.value-1) != 0 {
			return fmt.Errorf("%s must be a power of two, not %d", p.key, p.value)
		}
	}
	for _, c := range []struct {
		key  string
		size Size
		ways int
	}{
		{"icache", g.ICache.Size, g.ICache.Ways}, {"scache", g.SCache.Size, g.SCache.Ways},
		{"l1", g.L1.Size, g.L1.Ways}, {"gl1", g.GL1.Size, g.GL1.Ways},
		{"l2", g.L2.Size, g.L2.Ways}, {"l3", g.L3.Size, g.L3.Ways},
	} {
		if c.size%(g.L1.Line*Size(c.ways)) != 0 {
			return fmt.Errorf("%s.size (%s) does not divide into %s.ways (%d) of %d-byte lines",
				c.key, c.size, c.key, c.ways, g.L1.Line)
		}
	}
	return nil
}
