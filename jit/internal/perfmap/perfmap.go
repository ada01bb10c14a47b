// Package perfmap names generated code for Linux's perf, in the file where that looks.
package perfmap

import (
	"fmt"
	"os"
	"strconv"
	"sync"
)

// file stays open for the life of the process, and is not buffered, so a crash loses nothing.
var file = sync.OnceValues(func() (*os.File, error) {
	path := fmt.Sprintf("/tmp/perf-%d.map", os.Getpid())
	_ = os.Remove(path) // an earlier process's; if it stays, creating fails
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
})

// Add names size bytes of code. It is safe for concurrent use.
func Add(address uint64, size int, name string) error {
	f, err := file()
	if err == nil {
		quoted := strconv.Quote(name) // a line break in a name would start another entry
		_, err = fmt.Fprintf(f, "%x %x %s\n", address, size, quoted[1:len(quoted)-1])
	}
	if err != nil {
		return fmt.Errorf("writing the perf map: %w", err)
	}
	return nil
}
