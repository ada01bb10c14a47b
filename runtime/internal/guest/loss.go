package guest

import (
	"errors"
	"io/fs"
	"os"
)

// Beside a folder of journals lies a token, which a process removes when it loses a record. That
// takes neither room on the disk nor a file descriptor, the lack of which is why records get lost.
const tokenSuffix = ".whole"

// NewFolder makes a folder for journals.
func NewFolder(dir string) error {
	return errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(dir+tokenSuffix, nil, 0o600))
}

// Whole reports whether every record has reached the journals of dir.
func Whole(dir string) bool {
	_, err := os.Stat(dir + tokenSuffix)
	return err == nil
}

// reportLoss ends the process if it cannot tell the command, as when it has become another user.
func reportLoss(dir string, cause error) {
	const failure = 2
	Warn("the results of process %d are incomplete: %v", os.Getpid(), cause)
	if err := os.Remove(dir + tokenSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		os.Exit(failure)
	}
}
