package isa

// The fields of the MODE register. A denormal bit allows denormals; "other" is F64 and F16.
const (
	ModeRounding     = 0xf // two bits for F32, then two for the others
	ModeSingleIn     = 1 << 4
	ModeSingleOut    = 1 << 5
	ModeOtherIn      = 1 << 6
	ModeOtherOut     = 1 << 7
	ModeDX10Clamp    = 1 << 8 // clamping turns NaN into zero
	ModeIEEE         = 1 << 9 // min and max heed signaling NaNs
	ModeFP16Overflow = 1 << 23
	ModeGPRIndexing  = 1 << 27 // before GFX10, as are the fields above it
	ModeVectorSkip   = 1 << 28
	ModeStackShift   = 29 // the depth of the branch stack lies from this bit up

	ModeSingleDenormals = ModeSingleIn | ModeSingleOut
	ModeOtherDenormals  = ModeOtherIn | ModeOtherOut
	ModeDenormals       = ModeSingleDenormals | ModeOtherDenormals
	ModeInputDenormals  = ModeSingleIn | ModeOtherIn
)

// ModeRegister is MODE's number among the hardware registers.
const ModeRegister = 1

// HardwareField unpacks the operand of s_getreg and s_setreg. The mask is of the field in place.
func (in *Inst) HardwareField() (register, offset, mask uint32) {
	field := uint32(in.Imm)
	offset = field >> 6 & 31
	return field & 63, offset, (2<<(field>>11&31) - 1) << offset
}

// FlushesInput reports whether a mode reads the denormals of a type as zero.
func FlushesInput(mode uint32, t Type) bool {
	return t == F32 && mode&ModeSingleIn == 0 || (t == F64 || t == F16) && mode&ModeOtherIn == 0
}

// FlushesOutput reports whether a mode turns denormal results of a type into zero.
func FlushesOutput(mode uint32, t Type) bool {
	return t == F32 && mode&ModeSingleOut == 0 || (t == F64 || t == F16) && mode&ModeOtherOut == 0
}

// Rounding returns a mode's rounding of a type: 0 to nearest, 1 up, 2 down, or 3 toward zero.
func Rounding(mode uint32, t Type) uint32 {
	if t == F32 {
		return mode & 3
	}
	return mode >> 2 & 3
}

// ArithmeticMode returns the mode that the ALU works in while the MODE register holds that value.
func (t *Target) ArithmeticMode(mode uint32) uint32 {
	if t.FixedNaNRules {
		return mode&^ModeIEEE | ModeDX10Clamp
	}
	return mode
}

// AppliesOmod reports whether the output modifier has an effect on a result of that type.
func (t *Target) AppliesOmod(mode uint32, result Type) bool {
	return t.UnconditionalOmod || FlushesOutput(mode, result) && mode&ModeIEEE == 0
}

// CacheMode stands for the MODE register in atomics outside LDS, which ignore it.
func (t *Target) CacheMode() uint32 {
	if t.FlushesAtomicSums {
		return ModeOtherDenormals
	}
	return ModeDenormals
}
