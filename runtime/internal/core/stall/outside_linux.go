package stall

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
)

// mapping is a line of /proc/self/maps.
type mapping struct {
	interp.Range
	private bool // no other process can reach it
	line    string
}

type mappings []mapping

func readMappings() (all mappings) {
	text, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(text)) {
		m, access := mapping{line: line}, ""
		if _, err := fmt.Sscanf(line, "%x-%x %s", &m.Start, &m.End, &access); err == nil {
			m.private = strings.HasSuffix(access, "p")
			all = append(all, m)
		}
	}
	return all
}

// at returns the zero mapping, which is not private, for an address that it does not know.
func (all mappings) at(addr uint64) mapping {
	if i := slices.IndexFunc(all, func(m mapping) bool { return m.Holds(addr, 1) }); i >= 0 {
		return all[i]
	}
	return mapping{}
}

// outsideCanAct reports whether another process or a signal could end the wait of these waves.
func outsideCanAct(waiting []*cells) bool {
	maps := readMappings()
	for _, c := range waiting {
		for at := range c.polled {
			if !maps.at(at.addr).private {
				return true
			}
		}
	}
	return handlesSignals(maps)
}

// ownSignals come only from what a thread does itself. The C library keeps 32 and 33.
var ownSignals = []unix.Signal{
	unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSYS, unix.SIGPIPE, unix.SIGXFSZ, 32, 33,
}

// compilers matches the libraries with which HIP compiles. Their handlers only remove temporary files.
var compilers = regexp.MustCompile(`/lib(LLVM|amd_comgr)[^/]*$`)

// handlesSignals reports whether the program has a handler for a signal that may come at any time. A
// handler can set a flag, or wake a thread that does anything.
func handlesSignals(maps mappings) bool {
	const lastSignal, maskBytes, ignore = 64, 8, 1
	for signal := unix.Signal(1); signal <= lastSignal; signal++ {
		var action struct{ handler, flags, restorer, mask uint64 }
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&action)), maskBytes, 0, 0)
		if errno != 0 || action.handler <= ignore || slices.Contains(ownSignals, signal) {
			continue
		}
		if runtime.FuncForPC(uintptr(action.handler)) == nil && !compilers.MatchString(maps.at(action.handler).line) {
			return true
		}
	}
	return false
}
