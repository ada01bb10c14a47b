package stall

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ownThread is the name that cmd/libwavejit gives the threads that Go starts.
const ownThread = "wavejit-runtime"

// ThreadID identifies the calling thread.
func ThreadID() int { return unix.Gettid() }

// threadsBlocked reports whether every thread of the program waits for the GPU or for another thread.
// switches changes if one of the latter has run. A thread that cannot be looked at is not blocked.
func (h *Host) threadsBlocked() (blocked bool, switches uint64) {
	tasks, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return false, 0
	}
	for _, task := range tasks {
		read := func(file string) string {
			text, _ := os.ReadFile("/proc/self/task/" + task.Name() + "/" + file)
			return string(text)
		}
		thread, _ := strconv.Atoi(task.Name())
		if over, waits := h.waits.Load(thread); waits {
			if over.(func() bool)() {
				return false, 0
			}
			continue
		}
		if read("comm") == ownThread+"\n" {
			continue
		}
		var count uint64
		_, status, _ := strings.Cut(read("status"), "\nvoluntary_ctxt_switches:")
		if _, err := fmt.Sscan(status, &count); err != nil || !awaitsThread(read("syscall")) {
			return false, 0
		}
		switches += count
	}
	return true, switches
}

// awaitsThread reports whether a system call, as /proc gives it, is the C library's wait without a
// timeout for a lock, a condition or a thread of this process.
func awaitsThread(call string) bool {
	const wait, waitBitset, command, private = 0, 9, 0x7f, 0x80
	var number, word, op, timeout, pc, unused uint64
	_, err := fmt.Sscan(call, &number, &word, &op, &unused, &timeout, &unused, &unused, &unused, &pc)
	return err == nil && number == unix.SYS_FUTEX && (op&command == wait || op&command == waitBitset) && timeout == 0 &&
		runtime.FuncForPC(uintptr(pc)) == nil && (op&private != 0 || readMappings().at(word).private)
}
