package capture

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/service"
	"github.com/wavejit/wavejit/runtime/internal/observe/order"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
)

// Difference is a buffer whose contents are not the captured ones.
type Difference struct {
	Buffer      string // the argument that points to it, or else its address
	Wrong, Size uint64 // in bytes
	// Excused is how many of the Wrong bytes the order of atomics can have changed.
	Excused uint64
}

// pointsInto reports whether an argument holds an address in r.
func pointsInto(kernarg []byte, arg *loader.Arg, r *region) bool {
	return arg.Offset+8 <= len(kernarg) && binary.LittleEndian.Uint64(kernarg[arg.Offset:])-r.Addr < r.Size
}

// compare returns the buffers that differ from the snapshot. Those through which the kernel first
// reached its language runtime are no results.
func (m *memory) compare(k *loader.Kernel, kernarg []byte) map[*region]*order.Buffer {
	wrong := map[*region]*order.Buffer{}
	m.eachDifference(func(r *region, page int, got, want []byte) {
		if slices.ContainsFunc(k.Args, func(arg loader.Arg) bool { return service.Provides(arg.Kind) && pointsInto(kernarg, &arg, r) }) {
			return
		}
		b := wrong[r]
		if b == nil {
			b = r.newBuffer()
			wrong[r] = b
		}
		for i := range got {
			if got[i] != want[i] {
				b.Differs(r.Addr + uint64(page*snapshot.PageSize+i))
			}
		}
	})
	return wrong
}

func (r *region) newBuffer() *order.Buffer {
	return &order.Buffer{Range: interp.Range{Start: r.Addr, End: r.Addr + r.Size}}
}

// excuse runs a dispatch again, after rewind, to find which of the wrong bytes depend on the order of
// its atomics. It leaves memory in no particular state.
func (p *player) excuse(ctx context.Context, q *device.Queue, d *device.Redispatch, wrong map[*region]*order.Buffer, rewind func()) {
	var buffers []*order.Buffer
	for _, addr := range slices.Sorted(maps.Keys(p.regions)) {
		buffers = append(buffers, cmp.Or(wrong[p.regions[addr]], p.regions[addr].newBuffer()))
	}
	ctx, explained := context.WithCancel(ctx)
	defer explained()
	analysis := order.New(d.Kernel.Program(), buffers, explained)
	for runs := 0; runs < 2 && ctx.Err() == nil; runs++ {
		rewind()
		analysis.Begin()
		if q.Rerun(ctx, d, analysis) == nil { // a run that is cut short only explains less
			analysis.Complete()
		}
	}
}

func listDifferences(k *loader.Kernel, kernarg []byte, wrong map[*region]*order.Buffer) (found []Difference) {
	args := k.ExplicitArgs()
	for r, b := range wrong {
		name := fmt.Sprintf("the buffer at %#x", r.Addr)
		if r.Kind == snapshot.Image {
			name = "the global variables"
		}
		for i, arg := range slices.Backward(args) {
			if arg.Kind == loader.GlobalBuffer && pointsInto(kernarg, &arg, r) {
				name = fmt.Sprintf("argument %d (%s)", i, cmp.Or(arg.Name, arg.TypeName, "a pointer"))
			}
		}
		found = append(found, Difference{name, b.Differing, r.Size, b.Explained})
	}
	slices.SortFunc(found, func(a, b Difference) int { return cmp.Compare(a.Buffer, b.Buffer) })
	return found
}

// hasAtomics looks at a kernel's code and, if that calls functions, at all of its object's.
// Atomic loads are coherent ones.
func (p *player) hasAtomics(k *device.Kernel) bool {
	if found, known := p.atomics[k]; known {
		return found
	}
	decoder, err := isa.NewDecoder(p.system.Target, k.Info.Descriptor.WaveSize)
	if err != nil {
		return false
	}
	var own, anywhere bool
	calls := k.Info.CodeSize == 0
	for _, section := range k.Module.Object.Code {
		for at := uint64(0); at < uint64(len(section.Data)); {
			in, err := decoder.Decode(section.Data[at:])
			if err != nil {
				at += 4
				continue
			}
			inside, flow := section.Offset+at-k.Info.CodeOffset < k.Info.CodeSize, in.Op.Flow()
			atomic := in.Op == isa.Atomic || in.Op == isa.DsAppend || in.Op == isa.DsConsume || in.Op == isa.Load && in.Mem.Coherent
			anywhere, own = anywhere || atomic, own || inside && atomic
			calls = calls || inside && (flow == isa.FlowCall || flow == isa.FlowIndirectCall)
			at += uint64(in.Size)
		}
	}
	p.atomics[k] = own || calls && anywhere
	return p.atomics[k]
}
