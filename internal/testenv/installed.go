package testenv

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

var built struct {
	sync.Mutex
	done bool
}

// Installed runs `make`, once in a test binary, and returns the path of the command that it built
// beside the shared library.
func Installed(tb testing.TB) string {
	tb.Helper()
	built.Lock()
	defer built.Unlock()
	if !built.done {
		// The tests of several packages run at once.
		makefile, err := os.Open(filepath.Join(Root(), "Makefile"))
		require.NoError(tb, err)
		defer makefile.Close()
		require.NoError(tb, unix.Flock(int(makefile.Fd()), unix.LOCK_EX))
		Run(tb, "", "make", "-C", Root())
		built.done = true
	}
	return filepath.Join(Root(), "build", "bin", "wavejit")
}
