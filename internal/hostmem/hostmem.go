// Package hostmem says how much memory the process can take before the host would kill it.
package hostmem

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// unlimited stands for the memory of hosts that swap on demand.
const unlimited = 1 << 40

// Budget returns seven eighths of the RAM and swap that were free at the first call, or of the control
// group's limit if that is less. The rest is for the program's own data and the emulator's.
var Budget = sync.OnceValue(func() uint64 {
	free := freeMemory()
	if limit, err := memlimit.FromCgroup(); err == nil {
		free = min(free, limit)
	}
	return free / 8 * 7
})

func freeMemory() (free uint64) {
	text, _ := os.ReadFile("/proc/meminfo") // only Linux has it
	for line := range strings.Lines(string(text)) {
		var name string
		var kib uint64
		if _, err := fmt.Sscan(line, &name, &kib); err == nil && (name == "MemAvailable:" || name == "SwapFree:") {
			free += kib << 10
		}
	}
	if free == 0 {
		return unlimited
	}
	return free
}
