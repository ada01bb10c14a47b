package loader

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/wavejit/wavejit/internal/packed"
)

// PrintfFormat is the format of one OpenCL printf call. The kernel writes ID and then the arguments
// to the printf buffer.
type PrintfFormat struct {
	ID       uint32
	ArgSizes []int
	Format   string
}

// metadata is the MessagePack note of versions 3 and later.
type metadata struct {
	Kernels []kernelMetadata `msgpack:"amdhsa.kernels"`
	Printf  []string         `msgpack:"amdhsa.printf"`
}

type kernelMetadata struct {
	Name              string `msgpack:".name"`
	Symbol            string `msgpack:".symbol"`
	Kind              string `msgpack:".kind"`
	Language          string `msgpack:".language"`
	Args              []Arg  `msgpack:".args"`
	KernargSize       int    `msgpack:".kernarg_segment_size"`
	KernargAlign      int    `msgpack:".kernarg_segment_align"`
	MaxGroupSize      int    `msgpack:".max_flat_workgroup_size"`
	RequiredGroupSize []int  `msgpack:".reqd_workgroup_size"`
	GroupSizeHint     []int  `msgpack:".workgroup_size_hint"`
	VectorTypeHint    string `msgpack:".vec_type_hint"`
	UniformGroups     any    `msgpack:".uniform_work_group_size"` // 1, or true in LLVM 15
	DynamicStack      bool   `msgpack:".uses_dynamic_stack"`
	SGPRs             int    `msgpack:".sgpr_count"`
	VGPRs             int    `msgpack:".vgpr_count"`
	AGPRs             int    `msgpack:".agpr_count"`
	SpilledSGPRs      int    `msgpack:".sgpr_spill_count"`
	SpilledVGPRs      int    `msgpack:".vgpr_spill_count"`
}

func (m *kernelMetadata) describe(k *Kernel) {
	k.HasMetadata = true
	k.Args, k.Language, k.VectorTypeHint = m.Args, m.Language, m.VectorTypeHint
	k.Kind = cmp.Or(m.Kind, k.Kind)
	k.KernargSize = max(m.KernargSize, k.KernargSize)
	k.KernargAlign = cmp.Or(m.KernargAlign, k.KernargAlign)
	k.MaxGroupSize = cmp.Or(m.MaxGroupSize, k.MaxGroupSize)
	copy(k.RequiredGroupSize[:], m.RequiredGroupSize)
	copy(k.GroupSizeHint[:], m.GroupSizeHint)
	k.UniformGroups = m.UniformGroups == true || m.UniformGroups == int64(1) || m.UniformGroups == uint64(1)
	k.Descriptor.DynamicStack = k.Descriptor.DynamicStack || m.DynamicStack
	k.SGPRs, k.VGPRs, k.AGPRs = cmp.Or(m.SGPRs, k.SGPRs), cmp.Or(m.VGPRs, k.VGPRs), m.AGPRs
	k.SpilledSGPRs, k.SpilledVGPRs = m.SpilledSGPRs, m.SpilledVGPRs
}

// readMetadata fills o.Printf, and returns the kernels' metadata by the symbols of their descriptors.
func (o *Object) readMetadata() (map[string]*kernelMetadata, error) {
	notes, err := o.file.notes()
	if err != nil {
		return nil, err
	}
	kind, decode := uint32(noteMetadata), decodeMetadata
	if len(notes[kind]) == 0 {
		kind, decode = noteLegacyMetadata, decodeLegacyMetadata
	}
	kernels := map[string]*kernelMetadata{}
	for _, note := range notes[kind] {
		meta, err := decode(note)
		if err != nil {
			return nil, malformed("the metadata is corrupt: %.200s", strings.Join(strings.Fields(err.Error()), " "))
		}
		for i, kernel := range meta.Kernels {
			kernels[cmp.Or(kernel.Symbol, kernel.Name+descriptorSuffix)] = &meta.Kernels[i]
		}
		for _, text := range meta.Printf {
			format, ok := parsePrintf(text)
			if !ok {
				return nil, malformed("the metadata has the corrupt printf format %.80q", text)
			}
			o.Printf = append(o.Printf, format)
		}
	}
	return kernels, nil
}

func decodeMetadata(note []byte) (metadata, error) {
	var meta metadata
	if err := packed.Check(note); err != nil {
		return meta, err
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(note))
	decoder.UseLooseInterfaceDecoding(true)
	err := decoder.Decode(&meta)
	return meta, err
}

// printfEscapes undoes what the compiler does to a format string.
var printfEscapes = strings.NewReplacer(`\a`, "\a", `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\v`, "\v", `\72`, ":")

// parsePrintf reads "ID:N:SIZE:...:FORMAT", which has N sizes.
func parsePrintf(text string) (PrintfFormat, bool) {
	ok := true
	number := func() int {
		digits, rest, found := strings.Cut(text, ":")
		n, err := strconv.ParseUint(digits, 10, 31)
		text, ok = rest, ok && found && err == nil
		return int(n)
	}
	format := PrintfFormat{ID: uint32(number())}
	for n := number(); ok && n > 0; n-- {
		format.ArgSizes = append(format.ArgSizes, number())
	}
	format.Format = printfEscapes.Replace(text)
	return format, ok
}
