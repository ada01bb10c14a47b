package guest

import (
	"cmp"
	"encoding/json"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/driver"
	"github.com/wavejit/wavejit/runtime/internal/machine"
	"github.com/wavejit/wavejit/timing"
)

// Beside a folder of journals lies the GPU that its processes use.
const choiceSuffix = ".gpu"

// Choice is the GPU that the processes of one command use.
type Choice struct {
	Option       string // as given to --gpu
	Name, Target string
}

// Chosen returns the GPU of the processes with that folder of journals. It is zero until one has opened it.
func Chosen(dir string) (choice Choice) {
	text, _ := os.ReadFile(dir + choiceSuffix)
	_ = json.Unmarshal(text, &choice)
	return choice
}

// openAgreed opens the GPUs that all processes with that folder of journals see. If the user named none,
// the first process to get here has choose name one.
func openAgreed(dir string, options device.Options, choose func() string) (*device.System, error) {
	if lock, err := os.Open(dir); err == nil { // which fails for a process that outlives the command
		defer lock.Close()
		_ = unix.Flock(int(lock.Fd()), unix.LOCK_EX) // some file systems have no locks
	}
	chosen := Chosen(dir).Option
	choosing := options.GPU == "" && chosen == ""
	if choosing {
		options.GPU = choose()
	}
	options.GPU = cmp.Or(options.GPU, chosen)
	system, err := machine.Open(options)
	if err != nil || dir == "" || chosen != "" {
		return system, err
	}
	text, _ := json.Marshal(Choice{system.Options.GPU, system.GPU.Name, system.GPU.Target}) // cannot fail: it is text
	err = os.WriteFile(dir+choiceSuffix, text, 0o600)
	if root := os.Getenv(driver.RootVariable); err == nil && root != "" && choosing && system.Options.GPU != timing.DefaultGPU {
		err = driver.Write(root, system.GPU, len(system.Devices))
	}
	if err != nil {
		Warn("other processes may not see the same GPU: %v", err)
	}
	return system, nil
}
