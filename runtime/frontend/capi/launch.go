package capi

import (
	"context"
	"fmt"
	"math"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/timing"
)

// Header is a wavejit_launch_header.
type Header struct {
	kernel      Handle
	flags       uint64
	dimensions  int
	grid, group [3]int
	dynamicLDS  int
	arguments   uint64
}

// The flags.
const (
	wantsRecord = 1 << iota
	cooperative
	stopsOnSignal
	unknownFlag
)

// argument is a wavejit_argument.
type argument struct{ kind, value, size uint64 }

// The kinds of argument.
const (
	kindSigned = iota
	kindUnsigned
	kindReal
	kindBytes
	kindPointer
	kindLocal
	kindBorrow
)

const (
	maxArguments = 1 << 24
	endOfMemory  = 1 << 56
)

// Launch is wavejit_launch.
func (l *Library) Launch(h *Header) *Reply {
	if h == nil {
		return failure(device.Invalidf("the launch is NULL"))
	}
	o, err := l.lookUp(h.kernel, "kernel")
	if err != nil {
		return failure(err)
	}
	launch, err := h.read(o.kernel.Info(), o.params)
	if err == nil && h.flags&cooperative != 0 {
		err = checkResidence(o.Description(), o.kernel.Info(), &launch)
	}
	if err != nil {
		return failure(err)
	}
	ctx := context.Background()
	if h.flags&stopsOnSignal != 0 {
		ctx = l.interrupts.begin()
	}
	record, err := o.Launch(ctx, o.kernel, launch)

	stdout, stderr := o.stdout.take(), o.stderr.take()
	if err == nil && h.flags&wantsRecord == 0 && len(record.Findings)+len(stdout)+len(stderr) == 0 {
		return nil
	}
	reply := &Reply{}
	if err != nil {
		reply = failure(err)
	} else if len(record.Findings) > 0 {
		reply.Status = statusFindings
		reply.Error = fmt.Sprintf("checking found errors in kernel %s", loader.Demangle(record.Kernel))
	}
	if reply.Status == statusInterrupted {
		reply.Error, record.Error = errInterrupted.Error(), errInterrupted.Error()
	}
	reply.Stdout, reply.Stderr = stdout, stderr
	if record.Kernel != "" && (h.flags&wantsRecord != 0 || reply.Status != 0) {
		reply.Record = new(record)
	}
	return reply
}

func (h *Header) read(info *loader.Kernel, params []loader.Arg) (launch runtime.Launch, err error) {
	switch {
	case h.flags >= unknownFlag:
		return launch, device.Invalidf("the launch has unknown flags: %#x", h.flags)
	case h.dimensions < 1 || h.dimensions > len(h.grid):
		return launch, device.Invalidf("a grid has 1 to 3 dimensions, not %d", h.dimensions)
	case h.arguments > maxArguments:
		return launch, device.Invalidf("the launch has %d arguments, and the limit is %d", h.arguments, maxArguments)
	}
	launch = runtime.Launch{
		Grid: h.grid[:h.dimensions], Group: h.group[:h.dimensions], DynamicLDS: h.dynamicLDS,
		Args: make([]any, 0, h.arguments),
	}
	for _, a := range unsafe.Slice((*argument)(unsafe.Add(unsafe.Pointer(h), unsafe.Sizeof(*h))), h.arguments) {
		if isMemory := a.kind == kindBytes || a.kind == kindBorrow; isMemory && !a.isInMemory() {
			return launch, device.Invalidf("there cannot be %d bytes at %#x", a.size, a.value)
		}
		if a.kind == kindBorrow {
			launch.Borrowed = append(launch.Borrowed, interp.HostBytes(a.value, a.size))
			continue
		}
		at := len(launch.Args)
		if a.kind == kindPointer && at < len(params) && params[at].Kind == loader.ByValue {
			return launch, device.Invalidf("argument %d of kernel %s is passed by value, and takes no array or pointer", at, info.Name)
		}
		value, known := a.goValue()
		if !known {
			return launch, device.Invalidf("argument %d of kernel %s is of the unknown kind %d", at, info.Name, a.kind)
		}
		launch.Args = append(launch.Args, value)
	}
	return launch, nil
}

func (a argument) isInMemory() bool {
	return a.size == 0 || a.value != 0 && a.value < endOfMemory && a.size <= endOfMemory-a.value
}

// goValue returns an argument as the Go API takes it, where only an address is a uint64.
func (a argument) goValue() (value any, known bool) {
	switch a.kind {
	case kindSigned:
		return int(a.value), true
	case kindUnsigned:
		return uint(a.value), true
	case kindReal:
		return math.Float64frombits(a.value), true
	case kindBytes:
		return interp.HostBytes(a.value, a.size), true
	case kindPointer:
		return a.value, true
	case kindLocal:
		return runtime.Local(a.size), true
	}
	return nil, false
}

// checkResidence refuses a launch whose workgroups would wait for some that cannot begin.
func checkResidence(gpu *timing.GPU, info *loader.Kernel, launch *runtime.Launch) error {
	d := &info.Descriptor
	needs := timing.Resources{
		WaveSize: d.WaveSize, GroupSize: 1, VGPRs: d.VGPRs, SGPRs: d.SGPRs, LDSBytes: int(d.GroupSegmentSize) + launch.DynamicLDS,
	}
	groups := 1.0
	for dim, size := range launch.Group {
		needs.GroupSize *= size
		groups *= math.Ceil(float64(launch.Grid[dim]) / float64(size))
	}
	waves := gpu.Occupancy(needs).WavesPerSIMD * float64(gpu.SIMDs*gpu.ComputeUnits)
	if resident := math.Round(waves / math.Ceil(float64(needs.GroupSize)/float64(d.WaveSize))); groups > resident {
		return device.Invalidf("the cooperative launch of kernel %s has %.0f workgroups, and %s holds %.0f",
			info.Name, groups, gpu.Name, resident)
	}
	return nil
}
