package opencl

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

type binaryKind uint32

const (
	noBinary       binaryKind = 0
	compiledObject binaryKind = 1
	library        binaryKind = 2
	executable     binaryKind = 4
)

// programBinary is a code object if it is executable, and otherwise LLVM bitcode.
type programBinary struct {
	kind binaryKind
	code []byte
}

// header begins the stored form of bitcode, which does not say its kind or processor in a way we read.
func (k binaryKind) header() []byte {
	return fmt.Appendf(nil, "wavejit-opencl 1 kind %d for %s\n", k, thePlatform.system.GPU.Target)
}

func (b programBinary) encode() []byte {
	if b.kind == compiledObject || b.kind == library {
		return append(b.kind.header(), b.code...)
	}
	return b.code
}

func decodeBinary(data []byte) (programBinary, error) {
	for _, kind := range []binaryKind{compiledObject, library} {
		if code, ok := bytes.CutPrefix(data, kind.header()); ok {
			return programBinary{kind, code}, nil
		}
	}
	_, err := parseExecutable(data)
	return programBinary{executable, data}, err
}

// parseExecutable takes a code object, or any container with one for the GPU.
func parseExecutable(code []byte) (*loader.Object, error) {
	file, err := loader.Open(code)
	if err != nil {
		return nil, err
	}
	objects, err := file.Select(loader.TargetID{Processor: thePlatform.system.GPU.Target})
	if err != nil {
		return nil, err
	}
	return objects[0], nil
}

type buildStatus int32

const (
	buildSuccess buildStatus = -iota
	buildNone
	buildError
	buildInProgress
)

// build is the state of a program for one device.
type build struct {
	status       buildStatus
	options, log string
	binary       programBinary
	module       *module
}

// module is a build's code on its device. Launches hold it rather than their kernels, so that whether
// a program may be built again does not depend on how far they have got.
type module struct {
	counted
	*device.Module
}

func (*module) invalid() status { return invalidProgram }

func (m *module) destroy() { m.Unload() }

func (b *build) unload() {
	if b.module != nil {
		release(b.module)
		b.module = nil
	}
}

type program struct {
	counted
	context *clContext
	devices []*clDevice
	builds  map[*clDevice]*build
	source  []byte // nil unless it was made from source
	linked  bool   // clLinkProgram made it
	// hidesArgs is set when source was compiled without -cl-kernel-arg-info.
	hidesArgs bool
	kernels   int // that the program has not released
}

func (*program) invalid() status { return invalidProgram }

func (p *program) destroy() {
	for _, b := range p.builds {
		b.unload()
	}
	drop(p.context)
}

func newProgram(c *clContext, devices []*clDevice) *program {
	p := &program{context: hold(c), devices: devices, builds: map[*clDevice]*build{}}
	for _, d := range devices {
		p.builds[d] = &build{status: buildNone}
	}
	return p
}

func createProgramWithSource(c *clContext, count uint32, texts **byte, lengths *uint64) handle {
	check(count > 0, invalidValue)
	source := []byte{}
	for i, text := range list(count, texts, invalidValue) {
		check(text != nil, invalidValue)
		if lengths == nil || unsafe.Slice(lengths, count)[i] == 0 {
			source = append(source, unix.BytePtrToString(text)...)
		} else {
			// Many programs count the terminator in.
			source = append(source, bytes.TrimRight(unsafe.Slice(text, unsafe.Slice(lengths, count)[i]), "\x00")...)
		}
	}
	p := newProgram(c, c.devices)
	p.source = source
	return publish(p)
}

func createProgramWithBinary(c *clContext, count uint32, devices *handle, lengths *uint64, data *address, statuses *status) handle {
	check(count > 0, invalidValue)
	chosen := choose(c.devices, count, devices)
	sizes, addresses := list(count, lengths, invalidValue), list(count, data, invalidValue)
	binaries, worst := map[*clDevice]programBinary{}, success
	for i, h := range unsafe.Slice(devices, count) {
		result := invalidValue
		if sizes[i] > 0 && addresses[i] != 0 {
			b, err := decodeBinary(slices.Clone(interp.HostBytes(addresses[i], sizes[i])))
			binaries[member(chosen, h)], result = b, success
			if err != nil {
				guest.Warn("clCreateProgramWithBinary: %v", err)
				result = invalidBinary
			}
		}
		if statuses != nil {
			unsafe.Slice(statuses, count)[i] = result
		}
		worst = min(worst, result)
	}
	check(worst == success, worst)
	p := newProgram(c, chosen)
	for d, b := range binaries {
		if p.builds[d].binary = b; b.kind == executable {
			// Programs do make kernels without the build that is due. If this fails, that build says why.
			_ = p.builds[d].load(d, b.code, nil)
		}
	}
	return publish(p)
}

// createProgramWithBuiltInKernels has no kernel to offer.
func createProgramWithBuiltInKernels(c *clContext, count uint32, devices *handle, _ *byte) handle {
	choose(c.devices, count, devices)
	fail(invalidValue)
	return 0
}

// executable returns the code of any device for which p is built. All devices are alike.
func (p *program) executable() *loader.Object {
	built := slices.IndexFunc(p.devices, func(d *clDevice) bool { return p.builds[d].module != nil })
	check(built >= 0, invalidProgramExecutable)
	return p.builds[p.devices[built]].module.Object
}

func getProgramInfo(p *program, name uint32, size uint64, to address, sizeOut *uint64) {
	const binarySizes, binaries, numKernels, kernelNames = 0x1165, 0x1166, 0x1167, 0x1168
	a := answers{
		0x1160: p.refs,                 // REFERENCE_COUNT
		0x1161: p.context.handle,       // CONTEXT
		0x1162: uint32(len(p.devices)), // NUM_DEVICES
		0x1163: handlesOf(p.devices),   // DEVICES
		0x1164: string(p.source),       // SOURCE
	}
	switch name {
	case binarySizes:
		var sizes []uint64
		for _, d := range p.devices {
			sizes = append(sizes, uint64(len(p.builds[d].binary.encode())))
		}
		a[name] = sizes
	case binaries:
		a[name] = p.copyBinaries(size, to)
	case numKernels, kernelNames:
		var names []string
		for _, k := range p.executable().Kernels {
			names = append(names, k.Name)
		}
		a[numKernels], a[kernelNames] = uint64(len(names)), strings.Join(names, ";")
	}
	a.reply(name, size, to, sizeOut)
}

// copyBinaries fills the places that the program's array points to, and returns that array.
func (p *program) copyBinaries(size uint64, array address) []address {
	places := make([]address, len(p.devices))
	if array == 0 {
		return places
	}
	check(size >= 8*uint64(len(places)), invalidValue)
	copy(places, unsafe.Slice((*address)(unsafe.Pointer(&interp.HostBytes(array, size)[0])), len(places)))
	for i, d := range p.devices {
		if data := p.builds[d].binary.encode(); places[i] != 0 {
			copy(interp.HostBytes(places[i], uint64(len(data))), data)
		}
	}
	return places
}

func getProgramBuildInfo(p *program, h handle, name uint32, size uint64, to address, sizeOut *uint64) {
	b := p.builds[member(p.devices, h)]
	answers{
		0x1181: b.status,      // STATUS
		0x1182: b.options,     // OPTIONS
		0x1183: b.log,         // LOG
		0x1184: b.binary.kind, // BINARY_TYPE
	}.reply(name, size, to, sizeOut)
}
