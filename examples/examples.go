// Package examples holds ready-made workloads: compiled kernels, their inputs, and checks of their
// results against host arithmetic.
package examples

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/runtime"
)

//go:embed kernels/*.hsaco
var bundles embed.FS

var workloads = map[string]func(*Job){
	"aes":        aesCounter,
	"mandelbrot": mandelbrot,
	"nbody":      nbody,
	"reduce":     reduce,
	"saxpy":      saxpy,
	"sgemm":      sgemm,
}

// Size chooses how much work an example does.
type Size string

// The sizes.
const (
	Small  Size = "small"  // a moment on the interpreter
	Medium Size = "medium" // a fraction of a second on the JIT
	Full   Size = "full"   // the size on which speed is compared with other platforms
)

var sizes = []Size{Small, Medium, Full}

// Names lists the examples.
func Names() []string { return slices.Sorted(maps.Keys(workloads)) }

// Code returns an example's offload bundle, which has code for every built-in GPU.
func Code(name string) ([]byte, error) {
	if workloads[name] == nil {
		return nil, fmt.Errorf("no example %q: the examples are %s", name, strings.Join(Names(), ", "))
	}
	return bundles.ReadFile("kernels/" + name + ".hsaco")
}

// Prepare loads an example on gpu and fills its buffers, which last until the GPU is closed. The
// inputs are the same every time.
func Prepare(gpu *runtime.GPU, name string, size Size) (*Job, error) {
	code, err := Code(name)
	if err != nil {
		return nil, err
	}
	return prepare(gpu, code, workloads[name], size)
}
