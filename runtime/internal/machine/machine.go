// Package machine puts the core together with the observers that the options ask for. Every front
// end opens its GPUs here.
package machine

import (
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/observe/capturing"
	"github.com/wavejit/wavejit/runtime/internal/observe/check"
	"github.com/wavejit/wavejit/runtime/internal/observe/instlog"
	"github.com/wavejit/wavejit/runtime/internal/observe/timed"
)

// Open starts the GPUs that options describes.
func Open(options device.Options) (*device.System, error) {
	s, err := device.Open(options)
	if err != nil {
		return nil, err
	}
	if s.Options.CaptureFolder != "" {
		s.Observe(&capturing.Observer{}) // first, since a dispatch may have to await its turn
	}
	s.Observe(check.Observer{})
	if s.Options.TraceFolder != "" {
		s.Observe(&instlog.Observer{Folder: s.Options.TraceFolder})
	}
	if s.Options.Events != "" {
		s.Observe(unread(device.EventLevels[s.Options.Events]))
	}
	s.Observe(timed.New())
	return s, nil
}
