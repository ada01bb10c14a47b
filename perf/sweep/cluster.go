package sweep

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// slurmJob is a submitted job. Its id means something only on its own cluster.
type slurmJob struct {
	id      string
	cluster string // empty for the local one
}

func (j *slurmJob) String() string {
	if j.cluster == "" {
		return "Slurm job " + j.id
	}
	return "Slurm job " + j.id + " on cluster " + j.cluster
}

func (j *slurmJob) command(ctx context.Context, name string, args ...string) (string, error) {
	return askCluster(ctx, j.cluster, name, args...)
}

// askCluster runs one of Slurm's commands, without the filters and formats that users set for it.
func askCluster(ctx context.Context, cluster, name string, args ...string) (string, error) {
	if cluster != "" {
		args = append([]string{"--clusters=" + cluster}, args...)
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, strings.ToUpper(name)+"_") })
	cmd.Stderr = &complaint
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // A second Ctrl-C must not end scancel.
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %s", name, cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return string(output), nil
}

// clustersIn lists the clusters among which sbatch will choose. The local one has no name.
func clustersIn(options []string) []string {
	list := cmp.Or(os.Getenv("SBATCH_CLUSTERS"), os.Getenv("SLURM_CLUSTERS"))
	for i, option := range options {
		name, value, joined := strings.Cut(option, "=")
		switch long := name == "--clusters" || name == "--cluster"; {
		case long && joined:
			list = value
		case (long || option == "-M") && i+1 < len(options):
			list = options[i+1]
		case strings.HasPrefix(option, "-M"):
			list = strings.TrimSpace(option[len("-M"):])
		}
	}
	if list == "all" { // scontrol cannot name them
		list = ""
	}
	return strings.Split(list, ",")
}

var arraySetting = regexp.MustCompile(`(?i)\b(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)`)

// arrayLimit returns how many tasks an array that is submitted with these options may have.
func arrayLimit(ctx context.Context, options []string) int {
	limit := 1000 // within Slurm's default, and a fair share of a queue anywhere
	for _, cluster := range clustersIn(options) {
		config, _ := askCluster(ctx, cluster, "scontrol", "show", "config") // sbatch will say what is wrong
		for _, match := range arraySetting.FindAllStringSubmatch(config, -1) {
			if n, err := strconv.Atoi(match[1]); err == nil {
				limit = min(limit, n)
			}
		}
	}
	return limit
}

// endings has the states of a job's tasks, such as "TIMEOUT (TimeLimit)", by their numbers. Tasks that
// never started share the entry of unnumbered, as does a job that is no array.
type endings map[int]string

const unnumbered = -1

func (e endings) of(task int) string { return cmp.Or(e[task], e[unnumbered]) }

// add takes lines of the form ID|STATE|DETAIL, and words the details with a format.
func (e endings) add(table, detailFormat string) {
	for line := range strings.Lines(table) {
		cells := strings.Split(strings.TrimSpace(line), "|")
		if len(cells) < 3 {
			continue
		}
		_, number, _ := strings.Cut(cells[0], "_")
		task, err := strconv.Atoi(number)
		if err != nil {
			task = unnumbered
		}
		if e[task] = cells[1]; cells[2] != "None" && cells[2] != "0:0" {
			e[task] += " (" + fmt.Sprintf(detailFormat, cells[2]) + ")"
		}
	}
}

// await waits until the job has left the queue, since sbatch also ends when it loses touch with the
// controller, and returns how the tasks ended.
func (j *slurmJob) await(ctx context.Context) endings {
	const longestPause, maxFailures = 30 * time.Second, 10
	query := []string{"--jobs=" + j.id, "--array", "--noheader", "--format=%i|%T|%r"}
	for pause, failures := time.Second/4, 0; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		queued, err := j.command(ctx, "squeue", query...)
		if err == nil && !stillQueued.MatchString(queued) {
			break
		}
		if failures++; err == nil {
			failures = 0
		} else if failures == maxFailures || !unreachable.MatchString(err.Error()) {
			break // The controller has forgotten the job, or is gone for long.
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	// Accounting may lag, or be absent. The controller is up to date, but forgets a task after some minutes.
	e := endings{}
	accounted, _ := j.command(ctx, "sacct", "--jobs="+j.id, "--allocations", "--noheader", "--parsable2", "--format=JobID,State,ExitCode")
	e.add(accounted, "exit code %s")
	remembered, _ := j.command(ctx, "squeue", append(query, "--states=all")...)
	e.add(remembered, "%s")
	return e
}

var (
	stillQueued = regexp.MustCompile(`\|(PENDING|CONFIGURING|RUNNING|COMPLETING|SUSPENDED|STOPPED|REQUEUE\w+)\|`)
	unreachable = regexp.MustCompile(`(?i)unable to contact|timed out`)
)
