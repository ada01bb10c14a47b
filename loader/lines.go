package loader

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"sort"
	"strings"
)

// Position is a place in a source file.
type Position struct {
	File         string
	Line, Column int
}

// lineRow covers the code from its offset to that of the next row. Line 0 means no source.
type lineRow struct {
	offset uint64
	ends   bool
	Position
}

// Position returns the source of the instruction at an image offset, if the object has line tables
// and they cover it. The first call reads them.
func (o *Object) Position(offset uint64) (Position, bool) {
	rows := o.lines()
	after := sort.Search(len(rows), func(i int) bool { return rows[i].offset > offset })
	if after == 0 || rows[after-1].Line == 0 {
		return Position{}, false
	}
	return rows[after-1].Position, true
}

// readLines keeps what it can: code runs the same with damaged debug information.
func (o *Object) readLines() []lineRow {
	data, err := o.debugInfo()
	if err != nil {
		return nil
	}
	var rows []lineRow
	for units := data.Reader(); ; units.SkipChildren() {
		unit, err := units.Next()
		if err != nil || unit == nil || unit.Tag == 0 {
			break
		}
		table, err := data.LineReader(unit)
		if err != nil || table == nil {
			continue
		}
		for entry := (dwarf.LineEntry{}); table.Next(&entry) == nil; {
			row := lineRow{offset: entry.Address, ends: entry.EndSequence}
			if !entry.EndSequence && entry.File != nil {
				row.Position = Position{File: entry.File.Name, Line: entry.Line, Column: entry.Column}
			}
			rows = append(rows, row)
		}
	}
	// Where one sequence ends and another starts, the start must win.
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(rows, func(a, b lineRow) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(rank[a.ends], rank[b.ends]))
	})
	return rows
}

// openDWARF stands in for elf.File.DWARF, which cannot apply AMDGPU relocations.
func (o *Object) openDWARF() (*dwarf.Data, error) {
	sections := map[string][]byte{}
	for i, section := range o.file.Sections {
		name, ok := strings.CutPrefix(section.Name, ".debug_")
		if !ok || section.Type != elf.SHT_PROGBITS {
			continue
		}
		contents, err := section.Data()
		if err == nil && o.Relocatable {
			err = o.relocateDebugSection(i, contents)
		}
		if err != nil {
			return nil, err
		}
		sections[name] = contents
	}
	data, err := dwarf.New(sections["abbrev"], nil, nil, sections["info"], sections["line"], nil, sections["ranges"], sections["str"])
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		if err == nil {
			err = data.AddSection(".debug_"+name, sections[name])
		}
	}
	return data, err
}

func (o *Object) relocateDebugSection(index int, contents []byte) error {
	for _, table := range o.file.Sections {
		if !isRelocationTable(table) || int(table.Info) != index {
			continue
		}
		rows, err := o.decodeRelocations(table, o.symbols, 0, uint64(len(contents)), func(offset uint64) []byte { return contents[offset:] })
		if err != nil {
			return err
		}
		for _, r := range rows {
			target, _ := o.addressOf(r.symbol, 0, nil) // An external variable has no place here.
			r.apply(contents[r.offset:], 0, target)
		}
	}
	return nil
}
