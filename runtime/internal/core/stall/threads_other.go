//go:build !linux

package stall

// ThreadID is of no use here: C programs run only on Linux.
func ThreadID() int { return 0 }

func (h *Host) threadsBlocked() (blocked bool, switches uint64) { return false, 0 }

func outsideCanAct([]*cells) bool { return true }
