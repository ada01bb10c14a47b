package loader

import (
	"debug/dwarf"
	"slices"
)

// inlinedCall covers the code that one call site brought in.
type inlinedCall struct {
	ranges [][2]uint64
	Position
}

// Stack returns the Position of the instruction at an image offset, and then those of the calls
// through which it was inlined, innermost first.
func (o *Object) Stack(offset uint64) (stack []Position) {
	if at, ok := o.Position(offset); ok {
		stack = append(stack, at)
	}
	for _, call := range slices.Backward(o.inlinedCalls()) {
		if slices.ContainsFunc(call.ranges, func(r [2]uint64) bool { return offset >= r[0] && offset < r[1] }) {
			stack = append(stack, call.Position)
		}
	}
	return stack
}

// readInlinedCalls lists callers before their callees. Like readLines it keeps what it can.
func (o *Object) readInlinedCalls() (calls []inlinedCall) {
	data, err := o.debugInfo()
	if err != nil {
		return nil
	}
	var (
		files    []*dwarf.LineFile
		function string // the name of the one being read
	)
	origins := data.Reader()
	for entries, nulls := data.Reader(), 0; nulls < maxDebugDepth; {
		entry, err := entries.Next()
		if err != nil || entry == nil {
			break
		}
		if nulls++; entry.Tag != 0 {
			nulls = 0
		}
		if entry.Tag == dwarf.TagCompileUnit {
			files = nil
			if table, err := data.LineReader(entry); err == nil && table != nil {
				files = table.Files()
			}
		}
		if entry.Tag == dwarf.TagSubprogram {
			function = nameOf(entry)
		}
		file, _ := entry.Val(dwarf.AttrCallFile).(int64)
		line, _ := entry.Val(dwarf.AttrCallLine).(int64)
		column, _ := entry.Val(dwarf.AttrCallColumn).(int64)
		if entry.Tag != dwarf.TagInlinedSubroutine || line <= 0 || uint64(file) >= uint64(len(files)) || files[file] == nil {
			continue
		}
		// clang inlines the body of an OpenCL kernel into a stub of the same name.
		offset, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		origins.Seek(offset)
		if origin, _ := origins.Next(); origin != nil && function != "" && nameOf(origin) == function {
			continue
		}
		if ranges, err := data.Ranges(entry); err == nil {
			calls = append(calls, inlinedCall{ranges, Position{files[file].Name, int(line), int(column)}})
		}
	}
	return calls
}

func nameOf(entry *dwarf.Entry) string {
	name, _ := entry.Val(dwarf.AttrName).(string)
	return name
}

// maxDebugDepth bounds a run of null entries, which a damaged unit can yield without end.
const maxDebugDepth = 1 << 16
