package opencl

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

type kernel struct {
	counted
	program *program
	meta    *loader.Kernel
	params  []loader.Arg
	loaded  map[*clDevice]*device.Kernel
	// args are replaced, never changed, so that launches can share their bytes.
	args    []device.Arg
	objects []object // for each argument that is one
}

func (*kernel) invalid() status { return invalidKernel }

func (k *kernel) destroy() {
	k.program.kernels--
	drop(k.program)
}

func (p *program) newKernel(meta *loader.Kernel) handle {
	k := &kernel{program: hold(p), meta: meta, params: meta.ExplicitArgs(), loaded: map[*clDevice]*device.Kernel{}}
	k.args, k.objects = make([]device.Arg, len(k.params)), make([]object, len(k.params))
	for d, b := range p.builds {
		if b.module != nil {
			k.loaded[d], _ = b.module.Kernel(meta.Name) // a device without it cannot launch it
		}
	}
	p.kernels++
	return publish(k)
}

func createKernel(p *program, name *byte) handle {
	kernels, wanted := p.executable().Kernels, unix.BytePtrToString(name)
	check(name != nil, invalidValue)
	at := slices.IndexFunc(kernels, func(k *loader.Kernel) bool { return k.Name == wanted })
	check(at >= 0, invalidKernelName)
	return p.newKernel(kernels[at])
}

func createKernelsInProgram(p *program, room uint32, to *handle, countOut *uint32) {
	kernels := p.executable().Kernels
	if to != nil {
		check(int(room) >= len(kernels), invalidValue)
		for i, meta := range kernels {
			unsafe.Slice(to, room)[i] = p.newKernel(meta)
		}
	}
	store(countOut, uint32(len(kernels)))
}

func setKernelArg(k *kernel, index uint32, size uint64, value address) {
	check(int(index) < len(k.params), invalidArgIndex)
	switch param := &k.params[index]; param.Kind {
	case loader.DynamicSharedPointer:
		check(value == 0, invalidArgValue)
		check(size > 0, invalidArgSize)
		k.args[index] = device.Arg{Local: uint32(min(size, 1<<31))} // too large either way
	case loader.GlobalBuffer:
		if h := handleArg(size, value); h == 0 {
			k.setObject(index, nil, 0)
		} else {
			b := lookup[*buffer](h, invalidMemObject)
			check(b.image == nil, invalidMemObject)
			k.setObject(index, b, b.addr)
		}
	case loader.Image:
		check(value != 0, invalidArgValue)
		b := lookup[*buffer](handleArg(size, value), invalidMemObject)
		checkImageArg(param, b)
		k.setObject(index, b, b.image.descriptor)
	case loader.ByValue:
		check(value != 0, invalidArgValue)
		check(size == uint64(param.Size), invalidArgSize)
		k.args[index] = device.Arg{Value: slices.Clone(interp.HostBytes(value, size))}
	case loader.Sampler:
		check(value != 0, invalidArgValue)
		s := lookup[*sampler](handleArg(size, value), invalidSampler)
		k.setObject(index, s, s.descriptor)
	default:
		fail(invalidMemObject)
	}
}

func handleArg(size uint64, value address) handle {
	check(size == uint64(handleSize), invalidArgSize)
	if value == 0 {
		return 0
	}
	return handle(binary.NativeEndian.Uint64(interp.HostBytes(value, size)))
}

func (k *kernel) setObject(index uint32, o object, addr address) {
	k.objects[index], k.args[index] = o, device.Arg{Value: binary.LittleEndian.AppendUint64(nil, addr)}
}

// checkImageArg refuses an image of another type than the parameter's, unless a typedef hides that.
func checkImageArg(param *loader.Arg, b *buffer) {
	given := b.asImage().kind
	for kind, imageType := range imageTypes {
		check(imageType.name != param.TypeName || kind == given, invalidArgValue)
	}
	forbidding := map[string]uint64{"read_only": writeOnly, "write_only": readOnly}[param.Access]
	check(b.flags&forbidding == 0, invalidArgValue)
}

// groupLimit returns the most work-items in one of the kernel's groups.
func (k *kernel) groupLimit() uint64 { return uint64(cmp.Or(k.meta.MaxGroupSize, defaultGroupLimit)) }

// localBytes returns the LDS that a group needs with the arguments set so far.
func (k *kernel) localBytes() uint64 {
	total := uint64(k.meta.Descriptor.GroupSegmentSize)
	for i, arg := range k.args {
		if arg.Local > 0 {
			align := uint64(max(k.params[i].PointeeAlign, 1))
			total = (total+align-1)/align*align + uint64(arg.Local)
		}
	}
	return total
}

func (k *kernel) attributes() string {
	var words []string
	if size := k.meta.RequiredGroupSize; size[0] != 0 {
		words = append(words, fmt.Sprintf("reqd_work_group_size(%d,%d,%d)", size[0], size[1], size[2]))
	}
	if size := k.meta.GroupSizeHint; size[0] != 0 {
		words = append(words, fmt.Sprintf("work_group_size_hint(%d,%d,%d)", size[0], size[1], size[2]))
	}
	if k.meta.VectorTypeHint != "" {
		words = append(words, "vec_type_hint("+k.meta.VectorTypeHint+")")
	}
	return strings.Join(words, " ")
}

func (k *kernel) info() answers {
	return answers{
		0x1190: k.meta.Name,              // FUNCTION_NAME
		0x1191: uint32(len(k.params)),    // NUM_ARGS
		0x1192: k.refs,                   // REFERENCE_COUNT
		0x1193: k.program.context.handle, // CONTEXT
		0x1194: k.program.handle,         // PROGRAM
		0x1195: k.attributes(),           // ATTRIBUTES
	}
}

func getKernelWorkGroupInfo(k *kernel, h handle, name uint32, size uint64, to address, sizeOut *uint64) {
	if h != 0 || len(k.program.devices) > 1 {
		member(k.program.devices, h)
	}
	required, desc := k.meta.RequiredGroupSize, &k.meta.Descriptor
	answers{
		0x11b0: k.groupLimit(),                                                        // WORK_GROUP_SIZE
		0x11b1: triple{uint64(required[0]), uint64(required[1]), uint64(required[2])}, // COMPILE_WORK_GROUP_SIZE
		0x11b2: k.localBytes(),                                                        // LOCAL_MEM_SIZE
		0x11b3: uint64(desc.WaveSize),                                                 // PREFERRED_WORK_GROUP_SIZE_MULTIPLE
		0x11b4: uint64(desc.PrivateSegmentSize),                                       // PRIVATE_MEM_SIZE
	}.reply(name, size, to, sizeOut)
}

func getKernelArgInfo(k *kernel, index, name uint32, size uint64, to address, sizeOut *uint64) {
	const private, noAccess = 0x119e, 0x11a3
	check(int(index) < len(k.params), invalidArgIndex)
	param := &k.params[index]
	check(param.TypeName != "" && !k.program.hidesArgs, kernelArgInfoNotAvailable)
	space := map[string]uint32{"global": 0x119b, "local": 0x119c, "constant": 0x119d}[param.AddressSpace]
	access := map[string]uint32{"read_only": 0x11a0, "write_only": 0x11a1, "read_write": 0x11a2}[param.Access]
	qualifiers := truth(param.Const) | truth(param.Restrict)<<1 | truth(param.Volatile)<<2
	answers{
		0x1196: cmp.Or(space, private),   // ADDRESS_QUALIFIER
		0x1197: cmp.Or(access, noAccess), // ACCESS_QUALIFIER
		0x1198: param.TypeName,           // TYPE_NAME
		0x1199: uint64(qualifiers),       // TYPE_QUALIFIER
		0x119a: param.Name,               // NAME
	}.reply(name, size, to, sizeOut)
}
