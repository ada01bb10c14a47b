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

func ExampleFault() {
	gpu := must(runtime.Open(runtime.Options{Check: true}))
	defer gpu.Close()

	module := must(gpu.Load(must(os.ReadFile("../examples/kernels/saxpy.hsaco"))))
	x, y := must(gpu.Alloc(4*256)), must(gpu.Alloc(4*10))

	_, err := gpu.Launch(context.Background(), must(module.Kernel("saxpy")), runtime.Launch{
		Grid: []int{256}, Group: []int{256}, Args: []any{y, x, 2.0, 11},
	})
	if fault, ok := errors.AsType[*runtime.Fault](err); ok {
		fmt.Printf("%s: %s in lane %d: %s\n", fault.Kernel, fault.Kind, fault.Lane, fault.Detail)
	}
	// Output:
	// saxpy: invalid address in lane 10: offset 40 in a buffer of 40 bytes
}
