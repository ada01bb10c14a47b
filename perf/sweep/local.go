package sweep

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
)

// Worker is a command line to which the argument I/N is added. It must then Succeed or Fail each
// point that is not Done and whose index is I modulo N.
type Worker []string

// RunLocally runs points in processes of their own, jobs at a time, so that one that crashes
// harms no other.
func (s *Sweep) RunLocally(ctx context.Context, worker Worker, points []int, jobs int) error {
	queue := make(chan int, len(points))
	for _, i := range points {
		queue <- i
	}
	close(queue)
	errs := make([]error, min(jobs, len(points)))
	var running sync.WaitGroup
	for job := range errs {
		running.Go(func() {
			for i := range queue {
				args := append(slices.Clone(worker[1:]), fmt.Sprintf("%d/%d", i, len(s.Points)))
				output, err := exec.CommandContext(ctx, worker[0], args...).CombinedOutput()
				if err != nil && ctx.Err() == nil && !s.Points[i].Tried() {
					errs[job] = s.Points[i].Fail(fmt.Errorf("%w: %.300s", err, output))
				}
				if ctx.Err() != nil || errs[job] != nil {
					return
				}
			}
		})
	}
	running.Wait()
	return errors.Join(errors.Join(errs...), ctx.Err())
}
