//go:build linux

package hsa

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
)

const isaPrefix = "amdgcn-amd-amdhsa--"

// targetID spells out the features of a GPU, as libraries that compare names need.
func targetID(target *isa.Target, xnack bool) loader.TargetID {
	id := loader.TargetID{Processor: target.Name}
	if target.SRAMECC {
		id.SRAMECC = loader.On
	}
	if target.Xnack {
		id.Xnack = loader.Off
		if xnack {
			id.Xnack = loader.On
		}
	}
	return id
}

func (r *Runtime) targetID() loader.TargetID { return targetID(r.sys.Target, r.sys.Options.Xnack) }

// isas lists what the GPUs run, by handle from firstISA: their own ISA, and then that of their family, if
// they have one.
func (r *Runtime) isas() []loader.TargetID {
	own := r.targetID()
	for _, t := range isa.Targets() {
		if slices.Contains(t.Covers, own.Processor) {
			return []loader.TargetID{own, {Processor: t.Name, SRAMECC: min(own.SRAMECC, targetID(t, false).SRAMECC), Xnack: own.Xnack}}
		}
	}
	return []loader.TargetID{own}
}

func (r *Runtime) isISA(handle uint64) bool { return handle-firstISA < uint64(len(r.isas())) }

func (r *Runtime) iterateISAs(handle, callback, data uint64, from caller) status {
	count := len(r.isas())
	if isCLR(fileAt(uint64(from))) { // Up to 6.2 it refuses a GPU that has two, and later it reads only the first.
		count = 1
	}
	return r.iterateOnGPU(handle, callback, data, []uint64{firstISA, firstISA + 1}[:count]...)
}

func (r *Runtime) isaFromName(name cString, out ptr[uint64]) status {
	id, err := loader.ParseTargetID(name.String())
	index := slices.IndexFunc(r.isas(), func(have loader.TargetID) bool { return have.Processor == id.Processor })
	if err != nil || index < 0 || !id.RunsOn(r.targetID()) {
		return errInvalidISAName
	}
	return out.set(firstISA + uint64(index))
}

func (r *Runtime) isaCompatible(code, agent uint64, out ptr[bool]) status {
	if !r.isISA(code) || !r.isISA(agent) {
		return errInvalidISA
	}
	return out.set(code >= agent) // a family's code runs on its members
}

func (r *Runtime) isaInfoIndexed(handle uint64, which, _ uint32, out attribute) status {
	return r.isaInfo(handle, which, out)
}

func (r *Runtime) isaInfo(handle uint64, which uint32, out attribute) status {
	if !r.isISA(handle) {
		return errInvalidISA
	}
	name, gpu := isaPrefix+r.isas()[handle-firstISA].String()+"\x00", gpuAttributes(r.sys.Devices[0])
	return attributes{
		0:  uint32(len(name)),           // NAME_LENGTH, which counts the terminator as ROCm's does
		1:  []byte(name),                // NAME
		2:  uint32(1),                   // CALL_CONVENTION_COUNT
		3:  gpu[6],                      // CALL_CONVENTION_INFO_WAVEFRONT_SIZE
		4:  gpu[0xA00A],                 // CALL_CONVENTION_INFO_WAVEFRONTS_PER_COMPUTE_UNIT
		5:  [2]bool{false, true},        // MACHINE_MODELS
		6:  [2]bool{true, false},        // PROFILES
		7:  [3]bool{false, false, true}, // DEFAULT_FLOAT_ROUNDING_MODES
		8:  [3]bool{false, false, true}, // BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES
		9:  true,                        // FAST_F16_OPERATION
		12: gpu[7],                      // WORKGROUP_MAX_DIM
		13: gpu[8],                      // WORKGROUP_MAX_SIZE
		14: gpu[9],                      // GRID_MAX_DIM
		16: uint64(math.MaxUint64),      // GRID_MAX_SIZE
		17: gpu[11],                     // FBARRIER_MAX_SIZE
	}.get(which, out)
}

func (r *Runtime) iterateWavefronts(handle, callback, data uint64) status {
	if !r.isISA(handle) {
		return errInvalidISA
	}
	return r.each(callback, data, []uint64{firstWavefront, firstWavefront + 1}[:len(r.sys.Target.WaveSizes())])
}

func (r *Runtime) wavefrontInfo(handle uint64, which uint32, out attribute) status {
	sizes := r.sys.Target.WaveSizes()
	if handle-firstWavefront >= uint64(len(sizes)) {
		return errInvalidWavefront
	}
	return attributes{0: uint32(sizes[handle-firstWavefront])}.get(which, out)
}
