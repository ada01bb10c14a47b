package loader

// The sizes of what a dispatch packet points to.
const (
	descriptorSize       = 64
	LegacyDescriptorSize = 256 // the amd_kernel_code_t of version 2
)

// Descriptor is what the hardware needs to start a kernel, from a kernel descriptor or an
// amd_kernel_code_t.
type Descriptor struct {
	Legacy bool // an amd_kernel_code_t

	// EntryOffset leads from the descriptor to the first instruction. A GPU that preloads
	// arguments enters 256 bytes later when PreloadLength is not zero.
	EntryOffset int64

	GroupSegmentSize   uint32 // static LDS of a workgroup, in bytes
	PrivateSegmentSize uint32 // fixed scratch of a work-item, in bytes
	KernargSize        uint32 // zero in older descriptors
	DynamicStack       bool   // the scratch needed may exceed PrivateSegmentSize
	WaveSize           int

	// The registers allocated to a wave, in whole granules. Where accumulation registers share the
	// allocation, VGPRs includes them, and they start at AccumOffset; elsewhere that is zero.
	VGPRs, SGPRs, AccumOffset int

	// The user SGPRs, which are packed from s0 in this order.
	PrivateSegmentBuffer  bool // four registers
	DispatchPtr           bool // two, like the next four
	QueuePtr              bool
	KernargSegmentPtr     bool
	DispatchID            bool
	FlatScratchInit       bool
	PrivateSegmentSizeReg bool    // one
	GroupCount            [3]bool // one each; Legacy only
	PreloadLength         int     // dwords of the arguments, from PreloadOffset dwords in
	PreloadOffset         int

	// UserSGPRs is the register at which the system SGPRs start. They come in this order.
	UserSGPRs      int
	GroupID        [3]bool
	GroupInfo      bool
	PrivateSegment bool // scratch is enabled; without architected scratch, an SGPR has the wave's offset

	ItemIDs int // how many dimensions of the work-item's ID the VGPRs receive, 1 to 3

	// Mode is the initial MODE register: rounding, denormals, clamping, IEEE, exception enables.
	Mode uint32

	Rsrc1, Rsrc2, Rsrc3 uint32 // the COMPUTE_PGM_RSRC words, for the fields not decoded above
}

// ParseDescriptor decodes a descriptor of either form for a processor such as gfx942. Pass
// LegacyDescriptorSize bytes where that many can be read.
func ParseDescriptor(raw []byte, processor string) (Descriptor, error) {
	if len(raw) < descriptorSize {
		return Descriptor{}, malformed("the kernel descriptor is truncated")
	}
	d := Descriptor{
		Legacy:      isLegacyDescriptor(raw),
		EntryOffset: int64(le.Uint64(raw[16:])),
		Rsrc1:       le.Uint32(raw[48:]),
		Rsrc2:       le.Uint32(raw[52:]),
		WaveSize:    64,
	}
	properties := le.Uint32(raw[56:])
	for i, enabled := range []*bool{
		&d.PrivateSegmentBuffer, &d.DispatchPtr, &d.QueuePtr, &d.KernargSegmentPtr,
		&d.DispatchID, &d.FlatScratchInit, &d.PrivateSegmentSizeReg,
	} {
		*enabled = bit(properties, i)
	}
	if isRDNA(processor) && bit(properties, 10) {
		d.WaveSize = 32
	}
	if d.Legacy {
		if len(raw) < LegacyDescriptorSize {
			return Descriptor{}, malformed("the amd_kernel_code_t is truncated")
		}
		d.PrivateSegmentSize, d.GroupSegmentSize, d.KernargSize = le.Uint32(raw[60:]), le.Uint32(raw[64:]), le.Uint32(raw[72:])
		d.GroupCount = [3]bool{bit(properties, 7), bit(properties, 8), bit(properties, 9)}
		d.DynamicStack = bit(properties, 20)
	} else {
		d.GroupSegmentSize, d.PrivateSegmentSize, d.KernargSize = le.Uint32(raw), le.Uint32(raw[4:]), le.Uint32(raw[8:])
		d.Rsrc3 = le.Uint32(raw[44:])
		d.DynamicStack = bit(properties, 11)
		d.PreloadLength, d.PreloadOffset = field(properties, 16, 7), field(properties, 23, 9)
	}
	d.decodeResources(processor)
	return d, nil
}

// isLegacyDescriptor looks for version 1.x and machine kind 1. Read as a kernel descriptor, that
// would be one byte of LDS with 400 KiB of arguments, or with one byte and code 256 bytes on.
func isLegacyDescriptor(raw []byte) bool {
	generation := le.Uint16(raw[10:])
	return le.Uint32(raw) == 1 && le.Uint16(raw[8:]) == 1 && (generation >= 7 || le.Uint64(raw[16:]) == LegacyDescriptorSize)
}

func (d *Descriptor) decodeResources(processor string) {
	vgprGranule := 4
	if d.WaveSize == 32 || hasUnifiedVGPRs(processor) {
		vgprGranule = 8
	}
	d.VGPRs = (field(d.Rsrc1, 0, 6) + 1) * vgprGranule
	if hasUnifiedVGPRs(processor) {
		d.AccumOffset = (field(d.Rsrc3, 0, 6) + 1) * 4
	}
	switch granules := field(d.Rsrc1, 6, 4); {
	case isRDNA(processor):
		d.SGPRs = 128
	case processor >= "gfx9":
		d.SGPRs = (granules/2 + 1) * 16
	default:
		d.SGPRs = (granules + 1) * 8
	}

	d.PrivateSegment = bit(d.Rsrc2, 0)
	d.UserSGPRs = field(d.Rsrc2, 1, 5)
	d.GroupID = [3]bool{bit(d.Rsrc2, 7), bit(d.Rsrc2, 8), bit(d.Rsrc2, 9)}
	d.GroupInfo = bit(d.Rsrc2, 10)
	d.ItemIDs = min(field(d.Rsrc2, 11, 2)+1, 3)

	const floatMode, dx10Clamp, ieee, exceptions, fp16Overflow = 0, 8, 9, 12, 23 // places in MODE
	mode := field(d.Rsrc1, 12, 8)<<floatMode | field(d.Rsrc2, 24, 7)<<exceptions | field(d.Rsrc1, 26, 1)<<fp16Overflow
	if !isRDNA(processor) || processor < "gfx12" { // GFX12 gives these two bits other uses.
		mode |= field(d.Rsrc1, 21, 1)<<dx10Clamp | field(d.Rsrc1, 23, 1)<<ieee
	}
	d.Mode = uint32(mode)
}

func field(word uint32, low, width int) int { return int(word >> low & (1<<width - 1)) }

func bit(word uint32, n int) bool { return field(word, n, 1) != 0 }
