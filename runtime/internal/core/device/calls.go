package device

import (
	"sync"

	"github.com/wavejit/wavejit/interp"
)

// callers is the modules that have called through a pointer into another. What is made of their code
// then holds the callee's instructions too.
type callers struct {
	mu      sync.Mutex
	modules map[*Module]bool
	closed  bool
}

// add reports whether the callee may still be called.
func (c *callers) add(m *Module) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return false
	}
	if c.modules == nil {
		c.modules = map[*Module]bool{}
	}
	c.modules[m] = true
	return true
}

func (c *callers) close() map[*Module]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.modules
}

// callee is interp.Program.Callee. The images of a replay are of no GPU.
func (m *Module) callee(pc uint64) (interp.Range, bool) {
	a, _ := m.Device.System.Space.Lookup(pc)
	other, isCode := a.Owner.(*Module)
	reachable := isCode && a.Addr != m.Base && (other.Device == nil || other.Device == m.Device)
	return interp.Range{Start: a.Addr, End: a.Addr + a.Size}, reachable && other.callers.add(m)
}

// FreeCode releases the image at base, if there still is one. It first waits for the running dispatches
// of the modules that have called into it, whose code is then made afresh.
func (s *System) FreeCode(base uint64) {
	a, _ := s.Space.Lookup(base)
	owner, isCode := a.Owner.(*Module)
	if !isCode {
		return
	}
	for m := range owner.callers.close() {
		m.running.Lock()
		m.dropCode()
		m.running.Unlock()
	}
	_, _ = s.Space.Free(base) // cannot fail: only this frees it
}

// moduleAt returns the loaded module whose image holds an address, or nil.
func (s *System) moduleAt(addr uint64) *Module {
	s.modulesMu.RLock()
	defer s.modulesMu.RUnlock()
	for m := range s.modules {
		if addr-m.Base < m.Object.ImageSize {
			return m
		}
	}
	return nil
}
