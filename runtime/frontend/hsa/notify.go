//go:build linux

package hsa

import (
	"slices"
	"sync"
)

// notice is a callback that the program wants when a block is freed, as libraries that cache addresses do.
type notice struct{ addr, callback, data uint64 }

type notices struct {
	mu    sync.Mutex
	all   []notice
	given bool
}

func (r *Runtime) addNotice(addr, callback, data uint64) status {
	b := r.blockAt(addr)
	switch {
	case addr == 0 || callback == 0:
		return errInvalidArgument
	case b == nil || b.kind != allocated:
		return errInvalidAllocation
	}
	b.notices.mu.Lock()
	defer b.notices.mu.Unlock()
	b.notices.all = append(b.notices.all, notice{addr, callback, data})
	return success
}

func (r *Runtime) removeNotice(addr, callback uint64) status {
	b := r.blockAt(addr)
	if b == nil {
		return errInvalidArgument
	}
	b.notices.mu.Lock()
	defer b.notices.mu.Unlock()
	before := len(b.notices.all)
	b.notices.all = slices.DeleteFunc(b.notices.all, func(n notice) bool { return n.addr == addr && n.callback == callback })
	if len(b.notices.all) == before {
		return errInvalidArgument
	}
	return success
}

// giveNotice must come before a block is freed. It returns false if another call is already freeing it.
func (r *Runtime) giveNotice(b *block) bool {
	b.notices.mu.Lock()
	all, first := b.notices.all, !b.notices.given
	b.notices.all, b.notices.given = nil, true
	b.notices.mu.Unlock()
	for _, n := range all {
		r.host.Call(n.callback, n.addr, n.data)
	}
	return first
}
