package guest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/timing"
)

func newFolder(tb testing.TB) string {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), "journals")
	require.NoError(tb, NewFolder(dir))
	return dir
}

func TestRecordsComeBackAsTheyWereWrittenAndShifted(t *testing.T) {
	dir, random := newFolder(t), rand.New(rand.NewPCG(1, 2))
	j, err := createJournal(dir)
	require.NoError(t, err)
	var want []record.Dispatch
	for i := range 3 * mostSeries {
		d := record.Dispatch{Index: i, Kernel: "k", Queue: random.IntN(2), Timing: "off"}
		if d.HostSeconds = random.Float64(); i%2 == 0 {
			d.Kernel = fmt.Sprint("k", i)
		}
		if random.IntN(4) > 0 {
			d.Timing, d.StartSeconds, d.Seconds = "sampled", new(float64(random.IntN(3))), 1
			d.Analysis = &timing.Analysis{Bottleneck: fmt.Sprint("unit ", random.IntN(9)/8), IPC: float64(random.IntN(9) / 8)}
		}
		require.NoError(t, j.append(note{Began: startOf(&d)}))
		require.NoError(t, j.append(note{Ended: &d}))
		if d.StartSeconds != nil && i < mostSeries && random.IntN(10) == 0 {
			require.NoError(t, j.shift(uint64(i), shift{Start: 7, Seconds: 3}))
			d.StartSeconds, d.Seconds, d.SharedSeconds = new(7.0), 3, 2
		}
		want = append(want, d)
	}
	for d, err := range Records(dir) {
		require.NoError(t, err)
		require.Equal(t, want[0], d)
		want = want[1:]
	}
	assert.Empty(t, want)
}

func TestJournalsKeepEveryCompleteRecord(t *testing.T) {
	dir := newFolder(t)
	var want []record.Dispatch
	for process, count := range []int{20_000, 1} { // the first spans several windows
		j, err := createJournal(dir)
		require.NoError(t, err)
		for i := range count {
			d := record.Dispatch{Index: i, Kernel: "k", Timing: "sampled", StartSeconds: new(float64(i)), Process: 4321}
			require.NoError(t, j.append(note{Ended: &d}))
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
		got = append(got, d)
	}
	assert.Equal(t, want, got)
}

func TestADispatchThatNeverEndedIsInterrupted(t *testing.T) {
	dir := newFolder(t)
	r := &recorder{dir: dir}
	long, short := record.Dispatch{Kernel: "long", Waves: 7}, record.Dispatch{Kernel: "short", Index: 1, Queue: 1, Timing: "off"}
	r.begin(long)
	r.begin(short)
	r.end(short)

	var got []record.Dispatch
	for d, err := range Records(dir) {
		require.NoError(t, err)
		got = append(got, d)
	}
	long.Timing, long.Error = "off", "interrupted: it was running when the program ended"
	assert.Equal(t, []record.Dispatch{short, long}, got)
}

func TestALostRecordIsKnown(t *testing.T) {
	dir := newFolder(t)
	r := &recorder{dir: dir}
	r.begin(record.Dispatch{})
	assert.True(t, Whole(dir))
	require.NoError(t, r.journal.file.Close())
	r.end(record.Dispatch{Kernel: string(make([]byte, windowSize))})
	assert.False(t, Whole(dir))
	for d := range Records(dir) {
		assert.Fail(t, "a dispatch whose end was lost is not interrupted", d)
	}
}

func BenchmarkRecord(b *testing.B) {
	r := &recorder{dir: newFolder(b)}
	d := record.Dispatch{Kernel: "saxpy", Timing: "sampled", Waves: 512, Cost: record.Cost{Instructions: 1e4, HostSeconds: 5e-5}}
	for b.Loop() {
		r.begin(d)
		r.end(d)
	}
}
