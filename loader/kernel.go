package loader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const descriptorSuffix = ".kd"

// Kernel is an entry point. Without metadata it has only what its symbol and descriptor say.
type Kernel struct {
	Name   string // mangled; a kernel without one is called kernel_at_0xOFFSET
	Symbol string // of its descriptor

	Descriptor       Descriptor
	DescriptorOffset uint64
	CodeOffset       uint64 // of the first instruction
	CodeSize         uint64 // zero if the symbol table does not say

	HasMetadata bool
	Args        []Arg // the explicit ones, then the hidden ones

	KernargSize, KernargAlign int
	MaxGroupSize              int    // work-items in a workgroup
	RequiredGroupSize         [3]int // zero if any size will do
	UniformGroups             bool   // the grid must be a multiple of the workgroup

	// The registers in use. VGPRs includes the AGPRs where they share one allocation.
	SGPRs, VGPRs, AGPRs        int
	SpilledSGPRs, SpilledVGPRs int

	Kind           string // "init" or "fini" for a kernel to run at load or unload, else "normal"
	Language       string
	GroupSizeHint  [3]int
	VectorTypeHint string
}

// ArgKind is the .value_kind of an argument. Those of version 2 are given their later names.
type ArgKind string

// The kinds of argument.
const (
	ByValue              ArgKind = "by_value"
	GlobalBuffer         ArgKind = "global_buffer"
	DynamicSharedPointer ArgKind = "dynamic_shared_pointer"
	Sampler              ArgKind = "sampler"
	Image                ArgKind = "image"
	Pipe                 ArgKind = "pipe"
	Queue                ArgKind = "queue"

	HiddenNone             ArgKind = "hidden_none"
	HiddenGlobalOffsetX    ArgKind = "hidden_global_offset_x"
	HiddenGlobalOffsetY    ArgKind = "hidden_global_offset_y"
	HiddenGlobalOffsetZ    ArgKind = "hidden_global_offset_z"
	HiddenBlockCountX      ArgKind = "hidden_block_count_x"
	HiddenBlockCountY      ArgKind = "hidden_block_count_y"
	HiddenBlockCountZ      ArgKind = "hidden_block_count_z"
	HiddenGroupSizeX       ArgKind = "hidden_group_size_x"
	HiddenGroupSizeY       ArgKind = "hidden_group_size_y"
	HiddenGroupSizeZ       ArgKind = "hidden_group_size_z"
	HiddenRemainderX       ArgKind = "hidden_remainder_x"
	HiddenRemainderY       ArgKind = "hidden_remainder_y"
	HiddenRemainderZ       ArgKind = "hidden_remainder_z"
	HiddenGridDims         ArgKind = "hidden_grid_dims"
	HiddenPrintfBuffer     ArgKind = "hidden_printf_buffer"
	HiddenHostcallBuffer   ArgKind = "hidden_hostcall_buffer"
	HiddenDefaultQueue     ArgKind = "hidden_default_queue"
	HiddenCompletionAction ArgKind = "hidden_completion_action"
	HiddenMultigridSyncArg ArgKind = "hidden_multigrid_sync_arg"
	HiddenHeapV1           ArgKind = "hidden_heap_v1"
	HiddenDynamicLDSSize   ArgKind = "hidden_dynamic_lds_size"
	HiddenPrivateBase      ArgKind = "hidden_private_base"
	HiddenSharedBase       ArgKind = "hidden_shared_base"
	HiddenQueuePtr         ArgKind = "hidden_queue_ptr"
)

// Hidden reports whether the runtime, not the caller, supplies the argument.
func (k ArgKind) Hidden() bool { return strings.HasPrefix(string(k), "hidden_") }

// Arg is an argument of a kernel. It lies within the kernel's KernargSize.
type Arg struct {
	Kind         ArgKind `msgpack:".value_kind"`
	Offset       int     `msgpack:".offset"`
	Size         int     `msgpack:".size"`
	PointeeAlign int     `msgpack:".pointee_align"` // of a DynamicSharedPointer

	// What the source said, where the compiler recorded it.
	Name         string `msgpack:".name"`
	TypeName     string `msgpack:".type_name"`     // such as "float4*"; for C++, from the mangled name
	AddressSpace string `msgpack:".address_space"` // global, constant, local, private, generic or region
	Access       string `msgpack:".access"`        // read_only, write_only or read_write
	Const        bool   `msgpack:".is_const"`
	Restrict     bool   `msgpack:".is_restrict"`
	Volatile     bool   `msgpack:".is_volatile"`
}

// ExplicitArgs returns the arguments that a caller supplies.
func (k *Kernel) ExplicitArgs() []Arg {
	return slices.DeleteFunc(slices.Clone(k.Args), func(a Arg) bool { return a.Kind.Hidden() })
}

// readKernels makes a kernel of each descriptor, and adds what the metadata says of it.
func (o *Object) readKernels() error {
	described, err := o.readMetadata()
	if err != nil {
		return err
	}
	codeSizes := map[uint64]uint64{}
	for _, symbol := range o.Symbols {
		if symbol.Kind == Function {
			codeSizes[symbol.Offset] = max(codeSizes[symbol.Offset], symbol.Size)
		}
	}
	pending := map[uint64]relocation{}
	for _, r := range o.relocations {
		if r.pcRelative && r.bytes == 8 {
			pending[r.offset] = r
		}
	}
	for _, symbol := range o.Symbols {
		if symbol.Kind != KernelDescriptor {
			continue
		}
		k, err := o.kernelAt(symbol, pending)
		if err != nil {
			return err
		}
		k.CodeSize = codeSizes[k.CodeOffset]
		if code := uint64(k.Descriptor.EntryOffset); k.Descriptor.Legacy && symbol.Size > code {
			k.CodeSize = symbol.Size - code
		}
		if meta := described[symbol.Name]; meta != nil {
			meta.describe(k)
			k.nameArgTypes()
		}
		if err := k.checkArgs(); err != nil {
			return err
		}
		o.Kernels = append(o.Kernels, k)
	}
	return nil
}

// kernelAt reads a descriptor. In a relocatable object its entry offset is among the pending
// relocations.
func (o *Object) kernelAt(symbol Symbol, pending map[uint64]relocation) (*Kernel, error) {
	d, err := ParseDescriptor(o.bytesAt(symbol.Offset), o.Target.Processor)
	if err != nil {
		return nil, err
	}
	const entryField = 16
	if r, ok := pending[symbol.Offset+entryField]; ok {
		target, err := o.addressOf(r.symbol, 0, nil)
		if err != nil {
			return nil, err
		}
		d.EntryOffset = int64(target + r.addend - r.offset)
	}
	k := &Kernel{
		Name:       cmp.Or(strings.TrimSuffix(symbol.Name, descriptorSuffix), fmt.Sprintf("kernel_at_%#x", symbol.Offset)),
		Symbol:     symbol.Name,
		Descriptor: d, DescriptorOffset: symbol.Offset, CodeOffset: symbol.Offset + uint64(d.EntryOffset),
		KernargSize: int(d.KernargSize), KernargAlign: 16, MaxGroupSize: 1024,
		SGPRs: d.SGPRs, VGPRs: d.VGPRs, Kind: "normal",
	}
	if len(o.bytesAt(k.CodeOffset)) < 4 {
		return nil, malformed("kernel %.80q starts outside the code", k.Name)
	}
	return k, nil
}

func (k *Kernel) checkArgs() error {
	outside := func(n int) bool { return n < 0 || n > MaxKernargSize }
	for i, arg := range k.Args {
		if outside(arg.Offset) || outside(arg.Size) || outside(arg.PointeeAlign) {
			return malformed("argument %d of kernel %.80q lies outside its arguments", i+1, k.Name)
		}
		k.KernargSize = max(k.KernargSize, arg.Offset+arg.Size)
	}
	if outside(k.KernargSize) || outside(k.KernargAlign) {
		return malformed("the arguments of kernel %.80q exceed the limit of %d KiB", k.Name, MaxKernargSize>>10)
	}
	return nil
}
