package guest

import (
	"sync"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// warmVariable is set in a program that includes wavejit.h.
const warmVariable = "WAVEJIT_WARM_CACHES"

// marks holds the regions that the program begins before it opens the GPUs.
var marks struct {
	mu     sync.Mutex
	system *device.System
	early  int
}

// MarkRegion begins or ends a region of interest.
func MarkRegion(begin bool) {
	marks.mu.Lock()
	defer marks.mu.Unlock()
	switch {
	case begin && marks.system != nil:
		marks.system.BeginRegion()
	case begin:
		marks.early++
	case marks.early > 0:
		marks.early--
	case marks.system == nil || marks.system.EndRegion() != nil:
		Warn("wavejit_roi_end was called outside any region of interest")
	}
}

func adoptMarks(system *device.System) {
	marks.mu.Lock()
	defer marks.mu.Unlock()
	for marks.system = system; marks.early > 0; marks.early-- {
		system.BeginRegion()
	}
}
