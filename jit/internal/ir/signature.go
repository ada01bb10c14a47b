package ir

import "strings"

// signatures gives the forms of each operation as "value:arguments", with a letter for each:
//
//	s  a 32-bit scalar    d  a 64-bit one          i  either
//	v  a vector           x  a vector, or an s     w  an x, or a d that fills every pair of lanes
//	k  a mask             m  a mask, or a constant that means all lanes or none
//	-  no value           *  any number of the letter before it
var signatures = map[Op]string{
	Add: integer, Sub: integer, Mul: integer, And: integer, Or: integer, Xor: integer,
	Shl: shift, Shr: shift, Sar: shift, Rotr: narrow,
	MinS: narrow, MinU: narrow, MaxS: narrow, MaxU: narrow, MulHiS: "v:xx", MulHiU: "v:xx",
	Clz: "s:i v:v", Cmp: "s:ss s:dd k:xx k:xxk", Select: "s:iss d:idd v:kxx", Choose: "s:iiss d:iidd", Join: "d:ss",

	Const: "i:", ReadWave: "i:", ReadFrame: "i:", Read: "i:d", Trunc: "s:d", SignExt: "d:s",
	Popcount: "s:i", Ballot: "i:k", Stash: "d:x",

	Guard: "-:ss -:dd", GuardRow: "-:i", GuardWindow: "-:dd", GuardSite: "-:d",
	WriteWave: "-:i", Write: "-:di", Count: "-:s", Prefetch: "-:d",
	Fence: "-:", Interpret: "-:", Retreat: "-:ss -:dd", Branch: "-:ss -:dd", Leave: "-:",

	WaveRow: "v:", FrameRow: "v:", Copy: "v:x", Test: "k:xx k:xxk", Ternary: "v:xxx", Permute: "v:xx",
	ToMask: "k:i", MaskAnd: "k:kk", MaskOr: "k:kk", MaskXor: "k:kk", MaskNot: "k:k",
	SplitHalves: "v:x", SarHalves: "v:x", DotPairs: "v:xx", DotBytes: "v:xx", AddPairs: "v:xxx", AddBytes: "v:xxx",

	FAdd: binaryFloat, FSub: binaryFloat, FMul: binaryFloat, FDiv: binaryFloat, FMA: "v:www v:xxxk",
	FSqrt: "v:w v:xk", FMin: "v:ww", FMax: "v:ww", FRound: "v:w", FCmp: "k:xx k:xxk v:ww",
	I32ToF32: "v:x", F32ToI32: "v:x", F16ToF32: "v:x", F32ToF16: "v:x",
	I32ToF64: "v:x", F32ToF64: "v:x", F64ToI32: "v:w", F64ToF32: "v:w",
	FScale: "v:ww", FExponent: "v:w", FMantissa: "v:w",

	Load: "v:d", Store: "-:dmx", Gather: byLane, Scatter: byLane, Atomic: byLane, Result: "v:-",
	PanelRow: "-:x", Panel: "-:-*", Product: "-:--i- -:--iv*", ProductRow: "v:-",
	PutWaveRow: "-:x", PutFrameRow: "-:x",
}

const (
	narrow      = "s:ss v:xx"
	integer     = narrow + " d:dd"
	shift       = narrow + " d:ds"
	binaryFloat = "v:ww v:xxk"
	byLane      = "-:mmdxxxx*"
)

func wellTyped(n *Node) bool {
	args := n.Args
	if n.Merges {
		last := len(args) - 2
		if last < 0 || !fits("kx", args[last:]) {
			return false
		}
		args = args[:last]
	}
	for form := range strings.FieldsSeq(signatures[n.Op]) {
		if isA(form[0], n) && fits(form[2:], args) {
			return true
		}
	}
	return false
}

func fits(letters string, args []*Node) bool {
	letters, repeats := strings.CutSuffix(letters, "*")
	if len(args) != len(letters) && (!repeats || len(args) < len(letters)-1) {
		return false
	}
	for i, arg := range args {
		if !isA(letters[min(i, len(letters)-1)], arg) {
			return false
		}
	}
	return true
}

func isA(letter byte, n *Node) bool {
	if letter == 'm' && n.Op == Const {
		return n.Full() || n.Is(0)
	}
	letters := [...]string{Void: "-", S32: "sixw", S64: "diw", V32: "vxw", V64: "", Mask: "km"}
	return strings.IndexByte(letters[n.Type], letter) >= 0
}
