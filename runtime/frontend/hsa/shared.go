//go:build linux

package hsa

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

// The attributes of shared virtual memory, which is how HIP makes managed memory.
const (
	svmPreferredLocation = 4
	svmPrefetchLocation  = 5
	svmAccessible        = 0x200
	svmInPlace           = 0x201
	svmNoAccess          = 0x202
	svmAccessQuery       = 0x203
)

// sweepLength is how many shared ranges are looked at before each dispatch.
const sweepLength = 8

// svmPair has the layout of hsa_amd_svm_attribute_pair_t.
type svmPair struct{ attribute, value uint64 }

// svmKey is an attribute, with its agent if it is about access.
type svmKey struct{ attribute, agent uint64 }

type svmSetting struct {
	interp.Range
	svmKey
	value  uint64
	serial int // later ones have higher
}

func (s *svmSetting) span() interp.Range { return s.Range }

// sharedRanges is the program's own memory that it has opened to the GPUs. It never says when it
// unmaps such a range, so they are swept.
type sharedRanges struct {
	mu       sync.Mutex
	mapped   []interp.Range
	known    map[interp.Range]bool // the same
	next     int                   // to be swept
	settings intervals[*svmSetting]
	serial   int
}

// exists reports whether the host can touch size bytes at addr without a crash.
func (r *Runtime) exists(addr, size uint64) bool {
	if space := r.sys.Space; space.Arena().Holds(addr, 1) {
		a, ok := space.Lookup(addr)
		return ok && size <= (a.Size+memory.PageSize-1)&^(memory.PageSize-1)-(addr-a.Addr)
	}
	start := addr &^ uint64(os.Getpagesize()-1)
	// With MS_ASYNC this does nothing but fail on a hole.
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, uintptr(start), uintptr(addr+size-start), unix.MS_ASYNC)
	return addr+size >= addr && errno == 0
}

func (r *Runtime) setSharedAttributes(addr, size uint64, list ptr[svmPair], count uint64) status {
	return r.share(addr, size, list.slice(count)...)
}

func (r *Runtime) share(addr, size uint64, pairs ...svmPair) status {
	if addr == 0 || size == 0 || !r.exists(addr, size) {
		return errInvalidArgument
	}
	s := &r.shared
	s.mu.Lock()
	defer s.mu.Unlock()
	span := interp.Range{Start: addr, End: addr + size}
	if !s.known[span] {
		s.mapped, s.known[span] = append(s.mapped, span), true
		r.sys.MapHost(addr, size)
	}
	for _, pair := range pairs {
		r.advise(span, pair)
		s.serial++
		setting := &svmSetting{span, svmKey{attribute: pair.attribute}, pair.value, s.serial}
		if pair.attribute >= svmAccessible && pair.attribute <= svmNoAccess {
			setting.svmKey, setting.value = svmKey{svmAccessQuery, pair.value}, pair.attribute
		}
		for _, old := range s.settings.overlapping(span) {
			if old.svmKey == setting.svmKey && span.Holds(old.Start, old.End-old.Start) {
				s.settings.remove(old)
			}
		}
		s.settings.add(setting)
	}
	return success
}

// advise passes on the attributes that decide where pages lie.
func (r *Runtime) advise(span interp.Range, pair svmPair) {
	switch a := r.agent(pair.value); {
	case pair.attribute == svmPreferredLocation && a == nil:
		r.sys.Managed.Prefer(span, nil, false)
	case pair.attribute == svmPreferredLocation:
		r.sys.Managed.Prefer(span, a.device, true)
	case (pair.attribute == svmAccessible || pair.attribute == svmInPlace) && a != nil && a.device != nil:
		r.sys.Managed.Open(span, a.device, pair.attribute == svmInPlace)
	}
}

func (r *Runtime) sharedAttributes(addr, size uint64, list ptr[svmPair], count uint64) status {
	if addr == 0 || size == 0 || list == 0 {
		return errInvalidArgument
	}
	r.shared.mu.Lock()
	defer r.shared.mu.Unlock()
	span, pairs := interp.Range{Start: addr, End: addr + size}, list.slice(count)
	for i, pair := range pairs {
		if pair.attribute == svmAccessQuery {
			pairs[i].attribute = r.shared.valueOver(span, svmKey{svmAccessQuery, pair.value}, svmNoAccess)
		} else {
			pairs[i].value = r.shared.valueOver(span, svmKey{attribute: pair.attribute}, 0)
		}
	}
	return success
}

// valueOver returns the value that an attribute has throughout span, or else otherwise.
func (s *sharedRanges) valueOver(span interp.Range, key svmKey, otherwise uint64) uint64 {
	value, seen := otherwise, false
	settings := s.settings.overlapping(span)
	slices.SortFunc(settings, func(a, b *svmSetting) int { return b.serial - a.serial })
	for _, setting := range settings {
		if setting.svmKey != key {
			continue
		}
		if seen && setting.value != value {
			break
		}
		if value, seen = setting.value, true; setting.Holds(span.Start, span.End-span.Start) {
			return value
		}
	}
	return otherwise
}

func (r *Runtime) prefetch(addr, size, agent uint64, count uint32, after ptr[uint64], completion uint64) status {
	if r.agent(agent) == nil {
		return errInvalidAgent
	}
	if s := r.share(addr, size, svmPair{svmPrefetchLocation, agent}); s != success {
		return s
	}
	c, span := &command{}, interp.Range{Start: addr, End: addr + size}
	c.Brief, c.Done, c.Run = true, c.complete, func() { c.Cost = r.sys.Prefetch(span, r.agent(agent).device) }
	return r.submitCopy(c, after.slice(uint64(count)), completion)
}

// sweepShared withdraws some of the shared ranges that the program has unmapped, so that a kernel
// that uses one faults.
func (r *Runtime) sweepShared() {
	s := &r.shared
	s.mu.Lock()
	defer s.mu.Unlock()
	for range min(len(s.mapped), sweepLength) {
		s.next = (s.next + 1) % len(s.mapped)
		span := s.mapped[s.next]
		if r.exists(span.Start, span.End-span.Start) {
			continue
		}
		last := len(s.mapped) - 1
		s.mapped[s.next] = s.mapped[last]
		s.mapped, s.next = s.mapped[:last], s.next-1
		delete(s.known, span)
		r.sys.Managed.Forget(span)
		for _, setting := range s.settings.overlapping(span) {
			if setting.Range == span {
				s.settings.remove(setting)
			}
		}
		_ = r.sys.UnmapHost(span.Start, span.End-span.Start) // cannot fail: it was mapped with the entry
	}
}
