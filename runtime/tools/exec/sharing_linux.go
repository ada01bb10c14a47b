package exec

import (
	"errors"
	"fmt"
	"os"

	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

func trySharing() (string, error) {
	made, err := memory.NewPages(memory.PageSize, "doctor")
	if err != nil {
		return "", err
	}
	opened, err := memory.OpenPages(os.Getpid(), int(made.File.Fd()))
	if err != nil {
		return "", errors.Join(fmt.Errorf("%w: mount /proc", err), made.File.Close())
	}
	return "memory files open through /proc", errors.Join(made.File.Close(), opened.File.Close())
}
