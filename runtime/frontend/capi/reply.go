package capi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// Status is a wavejit_status.
type Status int

const (
	statusFailed Status = iota + 1
	statusInvalid
	statusNotFound
	statusOutOfMemory
	statusClosed
	statusFault
	statusFindings
	statusInterrupted
)

// Reply is the outcome of a call. A nil one is a success with nothing to tell.
type Reply struct {
	Status Status `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	Fault  *fault `json:"fault,omitempty"`

	Handle Handle            `json:"handle,omitempty"`
	GPU    *gpuFigures       `json:"gpu,omitempty"`
	Kernel *kernelFigures    `json:"kernel,omitempty"`
	Record *runtime.Dispatch `json:"record,omitempty"`
	Total  *runtime.Cost     `json:"total,omitempty"`
	Stdout string            `json:"stdout,omitempty"`
	Stderr string            `json:"stderr,omitempty"`
}

type fault struct {
	Kind      string    `json:"kind"`
	Address   uint64    `json:"address"`
	Source    string    `json:"source"`
	Workgroup [3]uint32 `json:"workgroup"`
	Wave      int       `json:"wave"`
	Lane      int       `json:"lane"`
}

// Encode returns r as JSON. If there is no such form, r becomes a failure.
func (r *Reply) Encode() string {
	text, err := json.Marshal(r)
	if err != nil {
		*r = *failure(err)
		return r.Encode()
	}
	return string(text)
}

func failure(err error) *Reply {
	r := &Reply{Status: statusFailed, Error: err.Error()}
	f, isFault := errors.AsType[*runtime.FaultError](err)
	switch {
	case isFault:
		r.Status, r.Fault = statusFault, &fault{f.Kind.String(), f.Address, f.Source, f.Group, f.Wave, f.Lane}
	case errors.Is(err, runtime.ErrInvalid):
		r.Status = statusInvalid
	case errors.Is(err, runtime.ErrNotFound):
		r.Status = statusNotFound
	case errors.Is(err, runtime.ErrOutOfMemory):
		r.Status = statusOutOfMemory
	case errors.Is(err, runtime.ErrClosed):
		r.Status = statusClosed
	case errors.Is(err, context.Canceled):
		r.Status = statusInterrupted
	}
	return r
}

// Guard makes a call, and keeps a panic of ours from ending the program.
func Guard(call func() *Reply) (reply *Reply) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = failure(fmt.Errorf("internal error: %v\n%s", cause, debug.Stack()))
		}
	}()
	return call()
}

type gpuFigures struct {
	Name         string  `json:"name"`
	Product      string  `json:"product"`
	Target       string  `json:"target"`
	Timing       string  `json:"timing"`
	ClockMHz     int     `json:"clock_mhz"`
	ComputeUnits int     `json:"compute_units"`
	SIMDs        int     `json:"simds"`
	WaveSlots    int     `json:"wave_slots"`
	Memory       uint64  `json:"memory"`
	MemoryGBps   float64 `json:"memory_gb_s"`
	LDS          int     `json:"lds"`
	L2           int     `json:"l2"`
}

func describeGPU(g *runtime.GPU) *gpuFigures {
	d := g.Description()
	return &gpuFigures{
		d.Name, d.Product, d.Target, g.Options().Timing, d.ClockMHz, d.ComputeUnits, d.SIMDs, d.WaveSlots,
		d.Memory, d.MemoryGBps, d.LDS, d.L2,
	}
}

type kernelFigures struct {
	Name          string `json:"name"`
	VGPRs         int    `json:"vgprs"`
	SGPRs         int    `json:"sgprs"`
	LDS           uint32 `json:"lds"`
	Scratch       uint32 `json:"scratch"`
	MaxGroup      int    `json:"max_group"`
	RequiredGroup []int  `json:"required_group,omitempty"`
}

func describeKernel(k *loader.Kernel) *kernelFigures {
	figures := &kernelFigures{
		Name: k.Name, VGPRs: cmp.Or(k.VGPRs, k.Descriptor.VGPRs), SGPRs: cmp.Or(k.SGPRs, k.Descriptor.SGPRs),
		LDS: k.Descriptor.GroupSegmentSize, Scratch: k.Descriptor.PrivateSegmentSize,
		MaxGroup: cmp.Or(k.MaxGroupSize, device.MaxGroupSize),
	}
	if k.RequiredGroupSize[0] > 0 {
		figures.RequiredGroup = slices.Clone(k.RequiredGroupSize[:])
	}
	return figures
}
