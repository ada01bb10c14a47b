package sweep

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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

// maxArraySize is within Slurm's default MaxArraySize.
const maxArraySize = 1000

// RunOnSlurm submits points as a job array with these options of sbatch, and waits for it. The
// nodes must see the same files as this machine. When ctx ends the job is cancelled.
func (s *Sweep) RunOnSlurm(ctx context.Context, worker Worker, points []int, options []string) error {
	shards := min(len(s.Points), maxArraySize)
	var tasks []string
	for _, i := range points {
		tasks = append(tasks, strconv.Itoa(i%shards))
	}
	script, err := s.batchScript(worker, shards)
	if err != nil {
		return err
	}
	sbatch := exec.CommandContext(ctx, "sbatch", append([]string{
		"--parsable", "--wait", "--job-name=wavejit-sweep", "--output=/dev/null",
		"--array=" + strings.Join(slices.Compact(slices.Sorted(slices.Values(tasks))), ","),
	}, options...)...)
	var complaint bytes.Buffer
	sbatch.Stdin, sbatch.Stderr = strings.NewReader(script), &complaint
	stdout, err := sbatch.StdoutPipe()
	if err == nil {
		err = sbatch.Start()
	}
	if err != nil {
		return fmt.Errorf("submitting to Slurm: %w", err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n') // Without one, sbatch has complained.
	_, _ = io.Copy(io.Discard, stdout)
	_ = sbatch.Wait() // It fails when any task does, which the points' own files tell better.

	job, _, _ := strings.Cut(strings.TrimSpace(line), ";")
	switch {
	case job != "" && ctx.Err() != nil:
		return errors.Join(ctx.Err(), exec.CommandContext(context.WithoutCancel(ctx), "scancel", job).Run())
	case job == "" && ctx.Err() == nil:
		return fmt.Errorf("submitting to Slurm: %s", strings.TrimSpace(complaint.String()))
	}
	return ctx.Err()
}

func (s *Sweep) batchScript(worker Worker, shards int) (string, error) {
	here, err := os.Getwd()
	var words []string
	for _, word := range worker {
		words = append(words, quote(word))
	}
	return fmt.Sprintf("#!/bin/sh\ncd %s || exit\nexec %s \"$SLURM_ARRAY_TASK_ID/%d\" >>%s 2>&1\n",
		quote(here), strings.Join(words, " "), shards, quote(filepath.Join(s.Folder, "slurm.log"))), err
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
