package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/wavejit/wavejit/runtime"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Example() {
	gpu := must(runtime.Open(runtime.Options{GPU: "mi210"}))
	defer gpu.Close()

	module := must(gpu.Load(must(os.ReadFile("../examples/kernels/saxpy.hsaco"))))
	saxpy := must(module.Kernel("saxpy"))
	x := must(runtime.Upload(gpu, []float32{1, 2, 3, 4}))
	y := must(runtime.Upload(gpu, []float32{10, 20, 30, 40}))

	record := must(gpu.Launch(context.Background(), saxpy, runtime.Launch{
		Grid: []int{256}, Group: []int{256}, Args: []any{y, x, 2.0, 4},
	}))
	fmt.Println(must(runtime.Download[float32](y)))
	fmt.Println(record.Waves, "waves, timed:", record.Cycles > 0)
	// Output:
	// [12 24 36 48]
	// 4 waves, timed: true
}

func ExampleFaultError() {
	gpu := must(runtime.Open(runtime.Options{}))
	defer gpu.Close()

	module := must(gpu.Load(must(os.ReadFile("../examples/kernels/saxpy.hsaco"))))
	x, y := must(gpu.Alloc(4*1280)), must(gpu.Alloc(4*1024))

	_, err := gpu.Launch(context.Background(), must(module.Kernel("saxpy")), runtime.Launch{
		Grid: []int{1280}, Group: []int{256}, Args: []any{y, x, 2.0, 1025},
	})
	if fault, ok := errors.AsType[*runtime.FaultError](err); ok {
		fmt.Printf("%s: %s in lane %d: %s\n", fault.Kernel, fault.Kind, fault.Lane, fault.Detail)
	}
	// Output:
	// saxpy: invalid address in lane 0: offset 4096 in a buffer of 4096 bytes
}

func ExampleFinding() {
	gpu := must(runtime.Open(runtime.Options{Check: true}))
	defer gpu.Close()

	module := must(gpu.Load(must(os.ReadFile("../examples/kernels/saxpy.hsaco"))))
	x, y := must(gpu.Alloc(4*256)), must(gpu.Alloc(4*10))

	record := must(gpu.Launch(context.Background(), must(module.Kernel("saxpy")), runtime.Launch{
		Grid: []int{256}, Group: []int{256}, Args: []any{y, x, 2.0, 12},
	}))
	for _, f := range record.Findings {
		fmt.Printf("%s in %d lanes from %d: %s\n", f.Kind, f.Count, f.Lane, f.Detail)
	}
	// Output:
	// out of bounds in 2 lanes from 10: 4-byte load at offset 40 of a buffer of 40 bytes, argument 0 (y)
	// out of bounds in 2 lanes from 10: 4-byte store at offset 40 of a buffer of 40 bytes, argument 0 (y)
}
