package driver

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing"
)

// RootVariable names, in a program's environment, the folder that stands for / in the driver's paths.
const RootVariable = "WAVEJIT_DRIVER"

// Write makes the folder root show count GPUs, in place of any that it showed.
func Write(root string, gpu *timing.GPU, count int) error {
	target, err := isa.LookupTarget(gpu.Target)
	if err != nil {
		return err
	}
	cards := make([]Card, count)
	for i := range cards {
		cards[i] = Card{gpu, i}
	}
	t := &tree{root: root + ".new"}
	t.module()
	t.device("dev/kfd", nil)
	t.topology(cards, target)
	for _, c := range cards {
		t.pciDevice(c)
	}
	if t.err != nil {
		return errors.Join(t.err, os.RemoveAll(t.root))
	}
	_ = os.Rename(root, root+".old") // there is none at first
	return errors.Join(os.Rename(t.root, root), os.RemoveAll(root+".old"))
}

// module shows the driver as loaded, among the machine's own modules.
func (t *tree) module() {
	t.file("sys/module/amdgpu/initstate", "live")
	loaded, _ := os.ReadFile("/proc/modules") // a kernel may have none
	if !bytes.Contains(append([]byte("\n"), loaded...), []byte("\namdgpu ")) {
		loaded = append(loaded, "amdgpu 0 0 - Live 0x0000000000000000\n"...)
	}
	t.binary("proc/modules", loaded)
}

// tree writes files below a folder, until one fails.
type tree struct {
	root string
	err  error
}

func (t *tree) create(path string, create func(full string) error) {
	full := filepath.Join(t.root, path)
	if t.err == nil {
		t.err = os.MkdirAll(filepath.Dir(full), 0o755)
	}
	if t.err == nil {
		t.err = create(full)
	}
}

func (t *tree) folder(path string) {
	t.create(path, func(full string) error { return os.MkdirAll(full, 0o755) })
}

func (t *tree) binary(path string, data []byte) {
	t.create(path, func(full string) error { return os.WriteFile(full, data, 0o444) })
}

func (t *tree) file(path string, value any) { t.binary(path, fmt.Appendln(nil, value)) }

// device makes a file that opens for writing too.
func (t *tree) device(path string, data []byte) {
	t.create(path, func(full string) error { return os.WriteFile(full, data, 0o600) })
}

// link makes a relative link, as all of sysfs's are.
func (t *tree) link(path, to string) {
	t.create(path, func(full string) error {
		parent, err := filepath.Rel(filepath.Dir(path), filepath.Dir(to))
		if err != nil {
			return err
		}
		return os.Symlink(filepath.Join(parent, filepath.Base(to)), full)
	})
}
