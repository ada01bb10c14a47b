package arm64

// golang-asm lacks most of NEON, so every vector instruction is encoded here.

// vreg is a vector register.
type vreg uint32

// simd is a vector instruction whose register fields are zero. Unless its name says otherwise, it
// works on four 32-bit elements.
type simd uint32

const (
	vAdd    simd = 0x4ea08400
	vSub    simd = 0x6ea08400
	vMul    simd = 0x4ea09c00
	vAnd    simd = 0x4e201c00
	vOrr    simd = 0x4ea01c00
	vEor    simd = 0x6e201c00
	vBsl    simd = 0x6e601c00
	vBit    simd = 0x6ea01c00
	vBif    simd = 0x6ee01c00
	vUshl   simd = 0x6ea04400
	vSshl   simd = 0x4ea04400
	vSmin   simd = 0x4ea06c00
	vUmin   simd = 0x6ea06c00
	vSmax   simd = 0x4ea06400
	vUmax   simd = 0x6ea06400
	vUmaxp  simd = 0x6ea0a400
	vCmeq   simd = 0x6ea08c00
	vCmgt   simd = 0x4ea03400
	vCmge   simd = 0x4ea03c00
	vCmhi   simd = 0x6ea03400
	vCmhs   simd = 0x6ea03c00
	vCmtst  simd = 0x4ea08c00
	vUmull  simd = 0x2ea0c000
	vSmull  simd = 0x0ea0c000
	vAddp   simd = 0x4ea0bc00
	vZip1   simd = 0x4e803800
	vZip2   simd = 0x4e807800
	vUzp1   simd = 0x4e801800
	vUzp2   simd = 0x4e805800
	vTrn1   simd = 0x4e802800
	vTrn2   simd = 0x4e806800
	vTbl    simd = 0x4e000000
	vTblTwo simd = 0x4e002000 // of two registers that follow each other
	vFadd   simd = 0x4e20d400
	vFsub   simd = 0x4ea0d400
	vFmul   simd = 0x6e20dc00
	vFdiv   simd = 0x6e20fc00
	vFmla   simd = 0x4e20cc00
	vFmls   simd = 0x4ea0cc00
	vFminnm simd = 0x4ea0c400
	vFmaxnm simd = 0x4e20c400
	vFcmeq  simd = 0x4e20e400
	vFcmge  simd = 0x6e20e400
	vFcmgt  simd = 0x6ea0e400

	vSmullHalves simd = 0x0e60c000

	// With one source.
	vNot         simd = 0x6e205800
	vNeg         simd = 0x6ea0b800
	vClz         simd = 0x6ea04800
	vAddv        simd = 0x4eb1b800
	vRev64       simd = 0x4ea00800
	vCntBytes    simd = 0x0e205800
	vUaddlvBytes simd = 0x2e303800
	vFsqrt       simd = 0x6ea1f800
	vFneg        simd = 0x6ea0f800
	vFrintn      simd = 0x4e218800
	vFrintm      simd = 0x4e219800
	vFrintp      simd = 0x4ea18800
	vFrintz      simd = 0x4ea19800
	vScvtf       simd = 0x4e21d800
	vFcvtzs      simd = 0x4ea1b800
	vFcvtl       simd = 0x0e217800 // from halves, or when doubled from singles
	vFcvtn       simd = 0x0e216800 // the reverse
	vXtnWords    simd = 0x0e612800
	vSqxtnLongs  simd = 0x0ea14800
	vUxtlBytes   simd = 0x2f08a400
	vSxtlBytes   simd = 0x0f08a400
	vUxtlHalves  simd = 0x2f10a400
	vSxtlHalves  simd = 0x0f10a400
	vSxtlWords   simd = 0x0f20a400

	vZero simd = 0x6f00e400 // with none

	// These take a lane.
	vDupLane simd = 0x4e040400
	vInsLane simd = 0x6e040400
	vIns     simd = 0x4e041c00 // from a general register
	vInsLong simd = 0x4e081c00 // the same, to an even lane and the next
	vUmov    simd = 0x0e043c00 // to one
	vSmov    simd = 0x4e042c00

	vDup      simd = 0x4e040c00 // from a general register
	vDupLong  simd = 0x4e080c00
	vUmovLong simd = 0x4e083c00 // the low 64 bits to a general register

	// These take a count.
	vShl  simd = 0x4f205400
	vUshr simd = 0x6f200400
	vSshr simd = 0x4f200400
	vSri  simd = 0x6f204400

	// Their source is the general register that holds the address.
	vLdr      simd = 0x3dc00000
	vStr      simd = 0x3d800000
	vLdrWord  simd = 0xbd400000
	vLdrLong  simd = 0xfd400000
	vLd1      simd = 0x4c407800
	vSt1      simd = 0x4c007800
	vLd1r     simd = 0x4d40c800
	vLd1rLong simd = 0x4d40cc00
	prfmL2    simd = 0xf9800002 // no vector instruction, but shaped like these
)

// doubled returns the form on 64-bit elements of a floating-point instruction or a permute.
func (s simd) doubled(double bool) simd {
	if double {
		return s | 1<<22
	}
	return s
}

// upper returns the form of a widening multiply that reads the upper halves.
func (s simd) upper() simd { return s | 1<<30 }

func (s simd) lane(lane int) simd     { return s | simd(lane)<<19 }
func (s simd) fromLane(lane int) simd { return s | simd(lane)<<13 }

// by gives a shift its count, from 1 to 31.
func (s simd) by(count uint64) simd {
	if s != vShl {
		count = 32 - count
	}
	return s | simd(count)<<16
}

// vSshrHalves shifts 16-bit elements by a count from 1 to 15.
func vSshrHalves(count uint64) simd { return 0x4f100400 | simd(16-count)<<16 }

// plus gives vLdr or vStr an offset that fits.
func (s simd) plus(offset int64) simd {
	if offset < 0 || offset%16 != 0 {
		const scaled = 1 << 24
		return s&^scaled | simd(offset)&0x1ff<<12
	}
	return s | simd(offset/16)<<10
}

// vExt takes four elements from its sources end to end.
func vExt(first int) simd { return 0x6e000000 | simd(4*first)<<11 }

func (s simd) encode(dst, x, y vreg) uint32 { return uint32(s) | uint32(dst|x<<5|y<<16) }
