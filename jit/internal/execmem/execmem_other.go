//go:build !linux

package execmem

import "errors"

// Arena holds no code on this system.
type Arena struct{ Size int }

// Add fails.
func (*Arena) Add([]byte) (uint64, error) { return 0, errors.ErrUnsupported }

// AddAnonymous fails.
func (*Arena) AddAnonymous([]byte) (uint64, error) { return 0, errors.ErrUnsupported }
