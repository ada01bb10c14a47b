package watch

import (
	"fmt"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/record"
)

// Overrun is interp.Group.Overrun.
func (c *Checker) Overrun(w *interp.Wave, in *interp.Inst, s interp.Stray) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.count(record.Overrun, w, in, s.Lane); f != nil {
		_, where := c.Explain(s.Address)
		f.Detail = fmt.Sprintf("%d-byte %s %s", s.Bytes, verb(in), where)
	}
}
