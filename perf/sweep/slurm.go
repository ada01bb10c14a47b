package sweep

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// slurmLogName is the file that keeps what sbatch said, and the id of each job.
const slurmLogName = "slurm.log"

// RunOnSlurm submits points as a job array with these options of sbatch, and waits for it. The
// nodes must see the same files as this machine. When ctx ends the job is cancelled.
func (s *Sweep) RunOnSlurm(ctx context.Context, worker Worker, points []int, options []string) error {
	folder, err := filepath.Abs(s.Folder)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(folder, slurmLogName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	log := io.MultiWriter(file, cmp.Or(s.Log, io.Discard))

	limit := arrayLimit(ctx, options)
	b := batch{folder: folder, points: len(s.Points), tasks: min(len(s.Points), max(limit, 1)), isArray: limit > 0}
	script, err := b.script(worker)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	job, err := submitAndWait(ctx, script, append(b.options(points), options...), log)
	if job == nil {
		return err
	}
	finished := func() bool { return !slices.ContainsFunc(points, func(i int) bool { return !s.Points[i].Tried() }) }
	if ctx.Err() == nil && finished() {
		return nil
	}
	endings := job.await(ctx)
	if ctx.Err() != nil {
		if _, err := job.command(context.WithoutCancel(ctx), "scancel", job.id); err != nil {
			return fmt.Errorf("%s may still be running: %w", job, err)
		}
		return ctx.Err()
	}
	for _, i := range points {
		if p := s.Points[i]; !p.Tried() {
			if err := p.Fail(b.explain(job, i%b.tasks, endings)); err != nil {
				return err
			}
		}
	}
	return nil
}

// batch deals the points out over the tasks of a job: task T has those whose index is T modulo tasks.
type batch struct {
	folder        string
	points, tasks int
	isArray       bool // or else a plain job, on a cluster that allows no arrays
}

// script runs each point in a process of its own, so that one that crashes harms no other.
func (b batch) script(worker Worker) (string, error) {
	here, err := os.Getwd()
	var words []string
	for _, word := range worker {
		words = append(words, quote(word))
	}
	job, task := "$SLURM_ARRAY_JOB_ID", "$SLURM_ARRAY_TASK_ID"
	if !b.isArray {
		job, task = "$SLURM_JOB_ID", "0"
	}
	return fmt.Sprintf(`#!/bin/sh
point=%s status=0
exec >>%s/"slurm-%s"_"$point.log" 2>&1
cd %s || exit
while [ "$point" -lt %[6]d ]; do
	%[5]s "$point/%[6]d" || status=$?
	point=$((point + %[7]d))
done
exit $status
`, task, quote(b.folder), job, quote(here), strings.Join(words, " "), b.points, b.tasks), err
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// options sends Slurm's own messages about a task, as at its time limit, to the script's log.
func (b batch) options(points []int) []string {
	options, log := []string{"--job-name=wavejit-sweep", "--open-mode=append"}, "slurm-%j_0.log"
	if b.isArray {
		var tasks []string
		for _, i := range points {
			tasks = append(tasks, strconv.Itoa(i%b.tasks))
		}
		options, log = append(options, "--array="+strings.Join(slices.Compact(slices.Sorted(slices.Values(tasks))), ",")), "slurm-%A_%a.log"
	}
	if strings.Contains(b.folder, `\`) { // which no pattern of sbatch can spell
		return append(options, "--output="+os.DevNull)
	}
	return append(options, "--output="+filepath.Join(strings.ReplaceAll(b.folder, "%", "%%"), log))
}

// explain says why a task left a point without a result.
func (b batch) explain(job *slurmJob, task int, endings endings) error {
	name := fmt.Sprintf("%s_%d", job.id, task)
	how := "ended, and Slurm does not say why"
	if ending := endings.of(task); ending != "" {
		how = "ended as " + ending
	}
	logName := "slurm-" + name + ".log"
	text, _ := os.ReadFile(filepath.Join(b.folder, logName)) // absent if it never started
	log := strings.TrimSpace(string(text))
	if log == "" {
		return fmt.Errorf("its Slurm task %s %s", name, how)
	}
	return fmt.Errorf("its Slurm task %s %s; %s ends with: %.300s", name, how, logName, log[strings.LastIndex(log, "\n")+1:])
}

var submitted = regexp.MustCompile(`^(\d+)(?:;(\S+))?$`)

// submitAndWait returns when sbatch has ended, or ctx has. Without a job, the error says why.
func submitAndWait(ctx context.Context, script string, options []string, log io.Writer) (*slurmJob, error) {
	// An interrupt must not end sbatch between submitting a job and naming it. So sbatch is out of the
	// terminal's reach, and is given some time.
	const patience = 10 * time.Second
	lasting, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(patience, kill) })()
	sbatch := exec.CommandContext(lasting, "sbatch", append([]string{"--parsable", "--wait"}, options...)...)
	sbatch.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	sbatch.Cancel = func() error { return syscall.Kill(-sbatch.Process.Pid, syscall.SIGKILL) }
	sbatch.Stdin = strings.NewReader(script)
	output, err := sbatch.StdoutPipe()
	if sbatch.Stderr = sbatch.Stdout; err == nil {
		err = sbatch.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("submitting to Slurm: %w", err)
	}
	var job *slurmJob
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if match := submitted.FindStringSubmatch(line); match != nil && job == nil {
			job = &slurmJob{id: match[1], cluster: match[2]}
			line = "submitted " + job.String()
			context.AfterFunc(ctx, kill)
		}
		fmt.Fprintln(log, line)
	}
	// With a job, sbatch fails when any task does, which the points' own files tell better.
	if err := sbatch.Wait(); job == nil {
		return nil, cmp.Or(ctx.Err(), errors.Join(errors.New("sbatch submitted no job"), err))
	}
	return job, nil
}
