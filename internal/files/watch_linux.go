package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// openWatch learns of any process opening a file. If it was not set up, it assumes that one has.
type openWatch struct{ events *os.File }

func watchOpens(path string) openWatch {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return openWatch{}
	}
	w := openWatch{os.NewFile(uintptr(fd), "inotify")}
	if _, err := unix.InotifyAddWatch(fd, path, unix.IN_OPEN|unix.IN_ONESHOT); err != nil {
		w.close()
		return openWatch{}
	}
	return w
}

func (w openWatch) seen() bool {
	waiting, err := unix.IoctlGetInt(int(w.events.Fd()), unix.TIOCINQ)
	return err != nil || waiting > 0
}

func (w openWatch) close() { _ = w.events.Close() } // it may be nil
