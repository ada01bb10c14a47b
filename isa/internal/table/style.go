package table

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// field is the value of an immediate or a modifier.
type field struct {
	*Item
	value      uint32
	generation int
}

// The styles that need Item.Names.
const (
	StyleList    = "list"    // a text for every value
	StyleHwreg   = "hwreg"   // a name for each register that has one
	StyleSendmsg = "sendmsg" // a text for each ten-bit message that has a name
)

// Styles lists the other ways to print an immediate or a modifier, the plainest first. Those that
// end in "?" leave out a zero.
var Styles = []string{
	"flag", "dec", "dec?", "signed?", "hex", "hex?", "signedhex", "small", "bits", "bits1", "text",
	"lanes", "swizzle", "waitcnt", "depctr", "delay", "version", "gpridx",
}

func styleNamed(name string) func(field) string {
	if name, optional := strings.CutSuffix(name, "?"); optional {
		return func(f field) string {
			if f.value == 0 {
				return ""
			}
			return styleNamed(name)(f)
		}
	}
	return styles[name]
}

var styles = map[string]func(field) string{
	"text":      func(f field) string { return f.Name },
	"flag":      func(f field) string { return strings.Repeat(f.Name, int(min(f.value, 1))) },
	"dec":       func(f field) string { return f.keyed(decimal(f.value)) },
	"signed":    func(f field) string { return f.keyed(strconv.Itoa(f.signed())) },
	"hex":       func(f field) string { return f.keyed(hex(f.value)) },
	"signedhex": func(f field) string { return f.keyed(fmt.Sprintf("%#x", f.signed())) },
	"bits":      func(f field) string { return f.array(1, 0) },
	"bits1":     func(f field) string { return f.array(1, 1<<f.Bits.Len()-1) },
	"lanes":     func(f field) string { return f.array(3, ^uint32(0)) },
	"small":     smallText,
	"swizzle":   swizzleText,
	"waitcnt":   waitcntText,
	"depctr":    depctrText,
	"delay":     delayText,
	"version":   versionText,
	"gpridx":    indexModeText,

	StyleList:    func(f field) string { return f.Names[f.value] },
	StyleHwreg:   hwregText,
	StyleSendmsg: sendmsgText,
}

// Signed reports whether the item's value has a sign.
func (it *Item) Signed() bool { return strings.HasPrefix(it.Style, "signed") }

func (f field) signed() int {
	spare := 32 - f.Bits.Len()
	return int(int32(f.value<<spare) >> spare)
}

func decimal(n uint32) string { return strconv.FormatUint(uint64(n), 10) }

func (f field) keyed(text string) string {
	if f.Kind == Modifier {
		return f.Name + ":" + text
	}
	return text
}

func (f field) part(start, n int) uint32 { return f.value >> start & (1<<n - 1) }

func (f field) array(elementBits int, omitted uint32) string {
	if f.value == omitted {
		return ""
	}
	return f.keyed("[" + f.elements(elementBits, f.Bits.Len()/elementBits) + "]")
}

func (f field) elements(elementBits, n int) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = decimal(f.part(i*elementBits, elementBits))
	}
	return strings.Join(texts, ",")
}

func smallText(f field) string {
	if f.value <= 64 {
		return f.keyed(decimal(f.value))
	}
	return f.keyed(hex(f.value))
}

func indexModeText(f field) string {
	if f.value > 15 {
		return hex(f.value)
	}
	var indexed []string
	for i, name := range []string{"SRC0", "SRC1", "SRC2", "DST"} {
		if f.part(i, 1) != 0 {
			indexed = append(indexed, name)
		}
	}
	return "gpr_idx(" + strings.Join(indexed, ",") + ")"
}

func hwregText(f field) string {
	id, offset, size := f.part(0, 6), f.part(6, 5), f.part(11, 5)+1
	name := f.Names[id]
	if name == "" {
		name = decimal(id)
	}
	if offset == 0 && size == 32 {
		return "hwreg(" + name + ")"
	}
	return fmt.Sprintf("hwreg(%s, %d, %d)", name, offset, size)
}

func sendmsgText(f field) string {
	id, operation, stream, used := f.part(0, 4), f.part(4, 3), f.part(8, 2), uint32(0x37f)
	if f.generation >= 11 {
		id, operation, stream, used = f.part(0, 8), 0, 0, 0xff
	}
	switch name := f.Names[f.value&used]; {
	case name != "":
		return name
	case f.value&^used == 0:
		return fmt.Sprintf("sendmsg(%d, %d, %d)", id, operation, stream)
	default:
		return decimal(f.value)
	}
}

// Counter is a field of a wait instruction. At Limit it waits for nothing.
type Counter struct {
	Name         string
	Value, Limit uint32
}

// WaitCounters splits the immediate of s_waitcnt into vmcnt, expcnt and lgkmcnt.
func WaitCounters(value uint32, generation int) [3]Counter {
	f := field{value: value}
	vm := Counter{"vmcnt", f.part(0, 4) | f.part(14, 2)<<4, 63}
	export, lgkm := Counter{"expcnt", f.part(4, 3), 7}, Counter{"lgkmcnt", f.part(8, 4), 15}
	switch {
	case generation == 8:
		vm.Value, vm.Limit = f.part(0, 4), 15
	case generation == 10:
		lgkm.Value, lgkm.Limit = f.part(8, 6), 63
	case generation >= 11:
		vm.Value, export.Value, lgkm.Value, lgkm.Limit = f.part(10, 6), f.part(0, 3), f.part(4, 6), 63
	}
	return [3]Counter{vm, export, lgkm}
}

// countersText lists the counters that are waited for, or all if none is.
func countersText(counters []Counter) string {
	var all, waited []string
	for _, c := range counters {
		text := fmt.Sprintf("%s(%d)", c.Name, c.Value)
		all = append(all, text)
		if c.Value != c.Limit {
			waited = append(waited, text)
		}
	}
	if waited == nil {
		waited = all
	}
	return strings.Join(waited, " ")
}

func waitcntText(f field) string {
	counters := WaitCounters(f.value, f.generation)
	return countersText(counters[:])
}

func depctrText(f field) string {
	if f.part(5, 2) != 0 {
		return hex(f.value)
	}
	return countersText([]Counter{
		{"depctr_hold_cnt", f.part(7, 1), 1},
		{"depctr_sa_sdst", f.part(0, 1), 1},
		{"depctr_va_vdst", f.part(12, 4), 15},
		{"depctr_va_sdst", f.part(9, 3), 7},
		{"depctr_va_ssrc", f.part(8, 1), 1},
		{"depctr_va_vcc", f.part(1, 1), 1},
		{"depctr_vm_vsrc", f.part(2, 3), 7},
	})
}

var (
	delayIDs = []string{
		"NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2",
		"TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
	}
	delaySkips = []string{"SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"}
)

func delayText(f field) string {
	var parts []string
	add := func(key, index string, value uint32, names []string) {
		switch {
		case int(value) >= len(names):
			parts = append(parts, fmt.Sprintf("%s%s(/* invalid %s value */)", key, index, key))
		case value != 0:
			parts = append(parts, fmt.Sprintf("%s%s(%s)", key, index, names[value]))
		}
	}
	add("instid", "0", f.part(0, 4), delayIDs)
	add("instskip", "", f.part(4, 3), delaySkips)
	add("instid", "1", f.part(7, 4), delayIDs)
	if parts == nil {
		return "0"
	}
	return strings.Join(parts, " | ")
}

func versionText(f field) string {
	if f.part(8, 5) != 0 {
		return hex(f.value)
	}
	text := decimal(f.part(0, 8))
	if name, ok := map[uint32]string{0: "GFX7", 4: "GFX10", 6: "GFX11", 9: "GFX12"}[f.part(0, 8)]; ok {
		text = "UC_VERSION_" + name
	}
	operators := 0
	for i, name := range []string{"W64", "W32", "MDP"} {
		if f.part(13+i, 1) == 0 {
			continue
		}
		if operators++; operators > 1 {
			text = "(" + text + ")"
		}
		text += "|UC_VERSION_" + name + "_BIT"
	}
	return text
}

func swizzleText(f field) string {
	var mode string
	switch {
	case f.value == 0:
		return ""
	case f.value >= 0xe000 && f.generation >= 9:
		mode = "FFT," + decimal(f.part(0, 5))
	case f.value >= 0xc000 && f.generation >= 9:
		mode = fmt.Sprintf("ROTATE,%d,%d", f.part(10, 1), f.part(5, 5))
	case f.part(8, 8) == 0x80:
		mode = "QUAD_PERM," + f.elements(2, 4)
	case f.value < 0x8000:
		mode = maskSwizzleText(f.part(0, 5), f.part(5, 5), f.part(10, 5))
	default:
		return f.keyed(decimal(f.value))
	}
	return f.keyed("swizzle(" + mode + ")")
}

// maskSwizzleText names the swizzle in which a lane reads lane (id&and | or) ^ xor.
func maskSwizzleText(and, or, xor uint32) string {
	group := 32 - and
	switch {
	case and == 31 && or == 0 && bits.OnesCount32(xor) == 1:
		return "SWAP," + decimal(xor)
	case and == 31 && or == 0 && xor > 0 && bits.OnesCount32(xor+1) == 1:
		return "REVERSE," + decimal(xor+1)
	case group > 1 && bits.OnesCount32(group) == 1 && or < group && xor == 0:
		return fmt.Sprintf("BROADCAST,%d,%d", group, or)
	}
	fromZero, fromOne := or^xor, (and|or)^xor
	pattern := make([]byte, 5)
	for i := range pattern {
		pattern[4-i] = "0pi1"[fromZero>>i&1<<1|fromOne>>i&1]
	}
	return `BITMASK_PERM,"` + string(pattern) + `"`
}
