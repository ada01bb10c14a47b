package capi

import (
	"fmt"
	"sync"
)

// maxOutput bounds the memory of a kernel that prints without end.
const maxOutput = 256 << 20

// output keeps what kernels print until a launch returns.
type output struct {
	mu   sync.Mutex
	text []byte
	full bool
}

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.full = o.full || len(o.text)+len(text) > maxOutput; !o.full {
		o.text = append(o.text, text...)
	}
	return len(text), nil
}

func (o *output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := o.text
	if o.full {
		text = fmt.Appendf(text, "\nwavejit: a launch printed %d MiB, and its further output was dropped\n", maxOutput>>20)
	}
	o.text, o.full = nil, false
	return string(text)
}
