package opencl

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

func enqueueNDRangeKernel(q *queue, k *kernel, dims uint32, offset, global, local *uint64, count uint32, first, out *handle) {
	q.launch(commandNDRangeKernel, k, k.newLaunch(q, dims, offset, global, local), q.waitList(count, first), out)
}

func enqueueTask(q *queue, k *kernel, count uint32, first, out *handle) {
	one := uint64(1)
	q.launch(commandTask, k, k.newLaunch(q, 1, nil, &one, &one), q.waitList(count, first), out)
}

func (k *kernel) newLaunch(q *queue, dims uint32, offset, global, local *uint64) *device.Launch {
	check(k.program.context == q.context, invalidContext)
	l := &device.Launch{Kernel: k.loaded[q.device], Dims: int(dims), Grid: [3]uint32{1, 1, 1}, Group: [3]uint32{1, 1, 1}}
	check(l.Kernel != nil, invalidProgramExecutable)
	check(dims >= 1 && dims <= 3, invalidWorkDimension)
	check(global != nil, invalidGlobalWorkSize)
	if offset != nil {
		copy(l.Offset[:], unsafe.Slice(offset, dims))
	}
	for dim, size := range unsafe.Slice(global, dims) {
		check(size > 0 && size <= math.MaxUint32, invalidGlobalWorkSize)
		check(l.Offset[dim] <= math.MaxUint64-size, invalidGlobalOffset)
		l.Grid[dim] = uint32(size)
	}
	if local == nil {
		l.Group = chooseGroup(l.Grid, uint32(min(k.groupLimit(), defaultGroupLimit)))
	} else {
		for dim, size := range unsafe.Slice(local, dims) {
			check(size <= device.MaxGroupSize, invalidWorkItemSize)
			l.Group[dim] = uint32(size)
		}
	}
	k.checkGroup(l, local != nil)

	for i, arg := range k.args {
		o := k.objects[i]
		check((arg.Value != nil || arg.Local > 0) && (o == nil || handles.find(o.base().handle) == o), invalidKernelArgs)
	}
	check(k.localBytes() <= uint64(q.device.System.GPU.LDS), outOfResources)
	l.Args, l.Partitions = slices.Clone(k.args), k.partitions()
	return l
}

// partitions returns the buffers of which the arguments have only sub-buffers.
func (k *kernel) partitions() (all []device.Partition) {
	for i, o := range k.objects {
		b := storage(o)
		if b == nil || b.parent == nil || slices.ContainsFunc(k.objects, func(o object) bool { return storage(o) == b.parent }) {
			continue
		}
		at := slices.IndexFunc(all, func(p device.Partition) bool { return p.Range == b.parent.bounds() })
		if at < 0 {
			at, all = len(all), append(all, device.Partition{Range: b.parent.bounds()})
		}
		all[at].Parts = append(all[at].Parts, device.Part{Range: b.bounds(), Name: fmt.Sprint("the sub-buffer in argument ", i)})
		slices.SortFunc(all[at].Parts, func(a, b device.Part) int { return cmp.Compare(a.Start, b.Start) })
	}
	return all
}

// storage returns the memory object that holds an argument's data, if any does.
func storage(o object) *buffer {
	b, _ := o.(*buffer)
	if b != nil && b.image != nil && b.parent != nil {
		return b.parent
	}
	return b
}

func (k *kernel) checkGroup(l *device.Launch, given bool) {
	// Only from version 5 does the metadata tell OpenCL C 2.0's partial groups from an oversight.
	uniform := k.meta.UniformGroups || l.Kernel.Module.Object.Version < 5
	items := uint64(1)
	for dim, size := range l.Group {
		required := k.meta.RequiredGroupSize[dim]
		check(size > 0 && (!uniform || l.Grid[dim]%size == 0), invalidWorkGroupSize)
		check(required == 0 || given && required == int(size), invalidWorkGroupSize)
		items *= uint64(size)
	}
	check(items <= k.groupLimit(), invalidWorkGroupSize)
}

// chooseGroup returns a group that divides the grid, as wide as it can be and then as tall.
func chooseGroup(grid [3]uint32, limit uint32) (group [3]uint32) {
	for dim, size := range grid {
		group[dim] = min(size, limit)
		for size%group[dim] != 0 {
			group[dim]--
		}
		limit /= group[dim]
	}
	return group
}

func (q *queue) launch(kind commandKind, k *kernel, l *device.Launch, after []*event, out *handle) {
	uses := append(make([]object, 0, 1+len(k.objects)), k.program.builds[q.device].module)
	for _, o := range k.objects {
		if o != nil {
			uses = append(uses, o)
		}
	}
	q.enqueue(command{kind: kind, uses: uses, after: after, work: func() status {
		_, err := q.gpu.Launch(context.Background(), l)
		if err != nil {
			q.report(err)
			return outOfResources
		}
		return complete
	}}, out)
}

// report prints why a launch failed, unless the queue's last failure read the same, and tells the
// context's callback.
func (q *queue) report(err error) {
	if text := err.Error(); text != q.lastFailure {
		q.lastFailure = text
		guest.Warn("%s", text)
	}
	lock()
	defer mu.Unlock()
	q.context.notify(err.Error())
}
