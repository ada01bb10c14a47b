//go:build linux

package hsa

import (
	"math"
	"slices"
)

// This file is the waits for several signals, beside hsa_amd_signal_wait_any.

func (r *Runtime) groupCreate(count uint32, list ptr[uint64], consumers uint32, agents uint64, out ptr[uint64]) status {
	members := slices.Clone(list.slice(uint64(count)))
	switch {
	case len(members) == 0 || consumers == 0 || agents == 0 || out == 0:
		return errInvalidArgument
	case slices.ContainsFunc(members, func(handle uint64) bool { return r.signal(handle) == nil }):
		return errInvalidSignal
	}
	return out.set(r.groups.add(members))
}

func (r *Runtime) groupDestroy(handle uint64) status {
	if r.groups.remove(handle) == nil {
		return errInvalidGroup
	}
	return success
}

func (r *Runtime) groupWait(handle uint64, relations ptr[relation], values ptr[int64], hint uint32, which ptr[uint64], value ptr[int64], from caller) status {
	members := r.groups.get(handle)
	switch {
	case members == nil:
		return errInvalidGroup
	case relations == 0 || values == 0 || which == 0 || value == 0:
		return errInvalidArgument
	}
	count, conditions := uint64(len(members)), make([]condition, len(members))
	for i, member := range members {
		conditions[i] = condition{signal: r.signal(member), relation: relations.slice(count)[i], value: values.slice(count)[i], mask: -1}
		if conditions[i].signal == nil {
			return errInvalidSignal
		}
	}
	index, seen := r.hostWait(conditions, math.MaxUint64, uint64(hint), from)
	value.set(seen)
	return which.set(members[index])
}

// signalWaitAll gives each signal the whole timeout, which is only a hint. It passes over those that do not exist.
func (r *Runtime) signalWaitAll(a *Args) uint64 {
	count := uint64(uint32(a[0]))
	relations, values, seen := ptr[relation](a[2]).slice(count), ptr[int64](a[3]).slice(count), ptr[int64](a[6]).slice(count)
	clear(seen)
	for i, handle := range ptr[uint64](a[1]).slice(count) {
		s := r.signal(handle)
		if s == nil {
			continue
		}
		index, value := r.hostWait([]condition{{signal: s, relation: relations[i], value: values[i], mask: -1}}, a[4], a[5], a.caller())
		if index < 0 {
			return math.MaxUint32
		}
		if seen != nil {
			seen[i] = value
		}
	}
	return 0
}
