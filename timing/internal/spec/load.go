package spec

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/internal/tomlfile"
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
		if err := g.set(fields, strings.ToLower(strings.TrimSpace(key)), text, "assumed: overridden"); err != nil {
			return nil, err
		}
	}
	for _, f := range fields {
		if _, given := g.notes[f.key]; given {
			continue
		}
		if f.fallback == "" {
			return nil, fmt.Errorf(`%s: %s is missing; give it, or start from base = "mi300a"`, source, f.key)
		}
		if err := g.set(fields, f.key, f.fallback, "assumed"); err != nil {
			return nil, err
		}
	}
	if err := g.validate(); err != nil {
		return nil, fmt.Errorf("GPU %q: %w", g.Name, err)
	}
	g.Target = strings.ToLower(strings.TrimSpace(g.Target))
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
	file, err := open(source, dir)
	if err != nil {
		return err
	}
	values, err := flatten(file)
	if err != nil {
		return err
	}
	if base, found := values["base"]; found {
		delete(values, "base")
		if err := g.read(fields, base.text, filepath.Dir(file.Path), depth+1); err != nil {
			return err
		}
		for key, note := range g.notes {
			if !strings.HasPrefix(note, inherited) {
				g.notes[key] = inherited + g.Name
			}
		}
	}
	g.Name, g.notes["name"] = strings.TrimSuffix(filepath.Base(file.Path), ".toml"), ""
	if _, found := g.notes["product"]; !found {
		g.Product, g.notes["product"] = g.Name, ""
	}
	notes := comments(file.Text)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := g.set(fields, key, values[key].text, cmp.Or(notes[key], "assumed")); err != nil {
			return file.ErrorAt(values[key].written, err)
		}
	}
	return nil
}

func open(source, dir string) (*tomlfile.File, error) {
	if name := strings.ToLower(strings.TrimSpace(source)); slices.Contains(Names, name) {
		data, err := builtIn.ReadFile("gpus/" + name + ".toml")
		if err != nil {
			return nil, err
		}
		return tomlfile.Parse(name, data)
	}
	path := source
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	data, err := files.Read(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(source, `./\`) {
		return nil, fmt.Errorf("unknown GPU %q; the nearest is %s, of %s",
			source, nearest(source, Names), strings.Join(Names, ", "))
	}
	if err != nil {
		return nil, err
	}
	return tomlfile.Parse(path, data)
}

// setting is a value in a file.
type setting struct {
	written []string // the parts of its key, in the file's letter case
	text    string
}

// flatten returns the settings by dotted key, in lower case.
func flatten(file *tomlfile.File) (map[string]setting, error) {
	var all []setting
	for key, value := range file.Values {
		table, isTable := value.(map[string]any)
		if !isTable {
			all = append(all, setting{[]string{key}, fmt.Sprint(value)})
		}
		for member, value := range table {
			all = append(all, setting{[]string{key, member}, fmt.Sprint(value)})
		}
	}
	values := map[string]setting{}
	for _, s := range all {
		key := strings.ToLower(strings.Join(s.written, "."))
		if _, twice := values[key]; twice {
			return nil, file.ErrorAt(s.written, fmt.Errorf("%q is given twice", key))
		}
		values[key] = s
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
	return strings.ToLower(strings.Join(parts, "."))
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
	}{
		{"l1.line", g.L1.Line}, {"l1.sector", g.L1.Sector}, {"tlb.page", g.TLB.Page}, {"dram.row", g.DRAM.Row},
		{"l1.word_banks", Size(g.L1.WordBanks)}, {"l1.tag_banks", Size(g.L1.TagBanks)}, {"lds.banks", Size(g.LDS.Banks)},
	} {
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
		{"l1", g.L1.Size, g.L1.Associativity()}, {"gl1", g.GL1.Size, g.GL1.Ways},
		{"l2", g.L2.Size, g.L2.Ways}, {"l3", g.L3.Size, g.L3.Ways},
	} {
		if c.size%(g.L1.Line*Size(c.ways)) != 0 {
			return fmt.Errorf("%s.size (%s) does not divide into %s.ways (%d) of %d-byte lines",
				c.key, c.size, c.key, c.ways, g.L1.Line)
		}
	}
	return g.checkPolicies()
}
