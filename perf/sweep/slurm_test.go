package sweep

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runsTasks stands in for sbatch: it runs the tasks of the array in turn, as job 42 of cluster far.
const runsTasks = `cat >script; echo "sbatch: a warning" >&2; echo "42;far"
for option; do case $option in --array=*) tasks=$(echo "${option#*=}" | tr , ' ');; esac; done
for task in ${tasks:-plain}; do SLURM_JOB_ID=42 SLURM_ARRAY_JOB_ID=42 SLURM_ARRAY_TASK_ID=$task sh script; done`

// standIns enters a folder with scripts in the place of Slurm's commands, each of which adds its
// arguments to NAME.args, and returns a sweep of five points there.
func standIns(t *testing.T, scripts map[string]string) (s *Sweep, points []int) {
	t.Helper()
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	for _, name := range []string{"sbatch", "scancel", "scontrol", "squeue", "sacct"} {
		require.NoError(t, os.WriteFile(name, []byte("#!/bin/sh\necho \"$*\" >>"+name+".args\n"+scripts[name]+"\n"), 0o700))
	}
	s, err := New("it's 100%", []string{"a=0,1,2,3,4"}, func(*Sweep, Point) string { return "" })
	require.NoError(t, err)
	points, err = s.Begin()
	require.NoError(t, err)
	return s, points
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

var crashes = Worker{"sh", "-c", `echo "point $0 crashed" >&2; exit 3`}

func TestAnArrayKeepsToItsClustersLimit(t *testing.T) {
	for config, want := range map[string]struct{ array, log string }{
		"MaxArraySize            = 2": {"--array=0,1 ", "0/5 2/5 4/5"},
		"MaxArraySize = 1001\nSchedulerParameters = bf_continue,max_array_tasks=3": {"--array=0,1,2 ", "0/5 3/5"},
		"MaxArraySize = 0": {"append --output", "0/5 1/5 2/5 3/5 4/5"},
	} {
		s, points := standIns(t, map[string]string{"sbatch": runsTasks, "scontrol": "echo '" + config + "'"})
		require.NoError(t, s.RunOnSlurm(t.Context(), Worker{"sh", "-c", `echo $0; exit 3`}, points, []string{"-M", "near,far"}))
		assert.Equal(t, "--clusters=near show config\n--clusters=far show config\n", readText(t, "scontrol.args"))
		assert.Contains(t, readText(t, "sbatch.args"), want.array)
		assert.Equal(t, strings.Fields(want.log), strings.Fields(readText(t, s.Folder, "slurm-42_0.log")))
	}
}

func TestAPointSaysWhyItsTaskEnded(t *testing.T) {
	s, points := standIns(t, map[string]string{
		"sbatch": runsTasks,
		// sbatch has lost touch with the controller, and at first so has squeue. Then the job still runs.
		"squeue": `case $(grep -c . squeue.args) in
			1) echo "Unable to contact slurm controller" >&2; exit 1;; 2) echo "42_0|RUNNING|None";; 4) echo "42_0|TIMEOUT|TimeLimit";; esac`,
		"sacct": `echo "42_0|RUNNING|0:0"; echo "42_1|OUT_OF_MEMORY|0:125"; echo "42_[2-4]|CANCELLED by 0|0:0"`,
	})
	var said strings.Builder
	s.Log = &said
	require.NoError(t, s.RunOnSlurm(t.Context(), crashes, points, nil))
	assert.Equal(t, "sbatch: a warning\nsubmitted Slurm job 42 on cluster far\n", said.String())
	assert.Equal(t, said.String(), readText(t, s.Folder, "slurm.log"))
	assert.Contains(t, readText(t, "sacct.args"), "--clusters=far --jobs=42")

	_, failures := s.Table()
	require.Len(t, failures, 5)
	assert.Equal(t, "0: its Slurm task 42_0 ended as TIMEOUT (TimeLimit); slurm-42_0.log ends with: point 0/5 crashed", failures[0])
	assert.Contains(t, failures[1], "42_1 ended as OUT_OF_MEMORY (exit code 0:125)")
	assert.Contains(t, failures[4], "42_4 ended as CANCELLED by 0;")
}

// interrupter cancels a context as soon as sbatch says anything.
type interrupter struct{ cancel context.CancelFunc }

func (i interrupter) Write(text []byte) (int, error) {
	i.cancel()
	return len(text), nil
}

func TestAnInterruptCancelsTheJobOnItsCluster(t *testing.T) {
	for scancel, want := range map[string]string{
		"": "context canceled", "echo denied >&2; exit 1": "Slurm job 42 on cluster far may still be running: scancel: denied",
	} {
		s, points := standIns(t, map[string]string{"sbatch": `echo retrying >&2; sleep 0.1; echo "42;far"; sleep 600`, "scancel": scancel})
		ctx, cancel := context.WithCancel(t.Context())
		s.Log = interrupter{cancel}
		assert.EqualError(t, s.RunOnSlurm(ctx, crashes, points, nil), want)
		assert.Equal(t, "--clusters=far 42\n", readText(t, "scancel.args"))
	}
}

func TestARefusedJobKeepsTheComplaint(t *testing.T) {
	s, points := standIns(t, map[string]string{"sbatch": "echo 'sbatch: error: invalid partition' >&2; exit 1"})
	assert.ErrorContains(t, s.RunOnSlurm(t.Context(), crashes, points, nil), "submitted no job")
	assert.Contains(t, readText(t, s.Folder, "slurm.log"), "invalid partition")
}
