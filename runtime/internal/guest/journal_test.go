package guest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime/internal/record"
)

func TestJournalsKeepEveryCompleteRecord(t *testing.T) {
	dir := t.TempDir()
	var want []record.Dispatch
	for process, count := range []int{20_000, 1} { // the first spans several windows
		j, err := createJournal(dir, "mi25")
		require.NoError(t, err)
		for i := range count {
			d := record.Dispatch{Index: i, Kernel: "k", Timing: "sampled", StartSeconds: new(float64(i)), Process: 4321}
			require.NoError(t, j.append(&d))
			d.Process = process
			want = append(want, d)
		}
		_, err = j.Write([]byte("a record cut short by a crash"))
		require.NoError(t, err)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "killed-at-birth"+journalSuffix), nil, 0o600))

	var got []record.Dispatch
	for d, err := range Records(dir) {
		require.NoError(t, err)
		require.Equal(t, "mi25", d.GPU)
		got = append(got, d.Dispatch)
	}
	assert.Equal(t, want, got)
}

func BenchmarkRecord(b *testing.B) {
	add := recorder(b.TempDir(), "mi25")
	for b.Loop() {
		add(record.Dispatch{Kernel: "saxpy", Timing: "sampled", Waves: 512, Cost: record.Cost{Instructions: 1e4, HostSeconds: 5e-5}})
	}
}
