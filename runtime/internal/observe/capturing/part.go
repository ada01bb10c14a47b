package capturing

import (
	"os"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
	"github.com/wavejit/wavejit/timing"
)

// part is this process's file, which its first write makes.
type part struct {
	mu     sync.Mutex
	file   *os.File
	writer *snapshot.Writer
}

func (p *part) write(s *device.System, use func(*snapshot.Writer) error) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		if p.file, err = files.CreatePart(s.Options.CaptureFolder); err != nil {
			return err
		}
		process := snapshot.Process{
			GPU: s.Options.GPU, Set: s.Options.Set, Devices: len(s.Devices), ROI: s.Options.ROI, Arena: s.Space.Arena().Start,
			Marks: s.Options.WarmCaches,
		}
		if !slices.Contains(timing.Names(), process.GPU) {
			process.GPU, process.Set, process.Description = s.GPU.Name, nil, s.GPU.TOML()
		}
		p.writer = snapshot.NewWriter(p.file, process)
	}
	return use(p.writer)
}
