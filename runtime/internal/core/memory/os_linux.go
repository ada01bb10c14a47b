package memory

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
)

// advise keeps the arena out of core dumps, asks for huge pages in one part, and declines them in a
// sparse one, where each small block would get its own. A kernel may refuse any of that.
func advise(arena, huge, sparse interp.Range) {
	_ = unix.Madvise(interp.HostBytes(sparse.Start, sparse.End-sparse.Start), unix.MADV_NOHUGEPAGE)
	_ = unix.Madvise(interp.HostBytes(arena.Start, arena.End-arena.Start), unix.MADV_DONTDUMP)
	_ = unix.Madvise(interp.HostBytes(huge.Start, huge.End-huge.Start), unix.MADV_HUGEPAGE)
}

// discard returns pages to the host, after which they read as zero.
func discard(pages []byte) {
	if unix.Madvise(pages, unix.MADV_DONTNEED) != nil {
		clear(pages) // the program has locked its memory
	}
}

// processMappings lists the readable mappings of this process, in order.
func processMappings() []interp.Range {
	text, _ := os.ReadFile("/proc/self/maps") // without it, every such access faults
	var mappings []interp.Range
	for line := range strings.Lines(string(text)) {
		var r interp.Range
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &r.Start, &r.End, &access); err == nil && access[0] == 'r' {
			mappings = append(mappings, r)
		}
	}
	return mappings
}
