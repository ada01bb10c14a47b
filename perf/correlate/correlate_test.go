package correlate_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/perf/correlate"
)

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// record gives each dispatch of a kernel that many microseconds, with an interval of a tenth.
func record(kernel string, times ...int) string {
	var dispatches []string
	for i, us := range times {
		dispatches = append(dispatches, fmt.Sprintf(
			`{"index": %d, "kernel": %q, "cycles": %d, "cycles_low": %d, "cycles_high": %d, "seconds": %de-6}`,
			i, kernel, 1000*us, 900*us, 1100*us, us))
	}
	return `{"schema": 1, "gpu": "mi300a", "dispatches": [` + strings.Join(dispatches, ",") + `]}`
}

func all(correlate.Row) bool { return true }

func TestTwoRecordsAreComparedByDispatch(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := correlate.Compare(write(t, "a.json", record("k<&>", 105, 800, 10_000)), write(t, "b.json", record("k<&>", 100, 1000, 10_000)), correlate.Options{})
	require.NoError(t, err)
	s := c.Summarize(all)
	assert.InDeltaSlice(t, []float64{0.25 / 3, 0.2, 10905.0/11100 - 1, 0.1}, []float64{s.Mean, s.Worst, s.Total, s.Width}, 1e-9)
	assert.InDelta(t, 0.9980, s.Correlation, 1e-4) // numpy.corrcoef of the logarithms
	assert.Equal(t, []int{3, 2}, []int{s.Intervals, s.Covered})

	var svg bytes.Buffer
	require.NoError(t, c.WriteSVG(&svg))
	var plot struct {
		Titles []string `xml:"g>circle>title"`
	}
	require.NoError(t, xml.Unmarshal(svg.Bytes(), &plot))
	assert.Equal(t, []string{"k<&> dispatch 0: +5.0%", "k<&> dispatch 1: -20.0%", "k<&> dispatch 2: +0.0%"}, plot.Titles)
}

func TestRecordsMeetTheRowsOfACSVByName(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "set/fir_1024_taps8.json", record("k", 50, 11))
	write(t, "set/spmv_csr/8x8.json", record("k", 70, 70, 15, 15))
	write(t, "set/other.json", record("k", 1, 1))
	write(t, "hw.csv", "\ufeffkernel_name, problem_size,avg_ms,min_ms\r\nfir,1024_taps8,0.02,0.01\r\nspmv_csr,8x8,0.05,0.04\r\nunrun,1,1,1\r\n,,,\r\n")
	c, err := correlate.Compare("set", "hw.csv", correlate.Options{Column: "min_ms", Repeats: 2})
	require.NoError(t, err)
	assert.Equal(t, []string{"fir", "spmv_csr"}, c.Programs())
	assert.InDeltaSlice(t, []float64{0.1, -0.25}, []float64{c.Rows[0].Deviation(), c.Rows[1].Deviation()}, 1e-9)
	assert.Equal(t, []string{"other"}, c.Unmatched)
}

func TestCSVsAsSpreadsheetsSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "set/fir_8192.json", record("k", 500))
	for _, text := range []string{
		"Times of 3 May, \"final\"\n \nKernel Name,Problem Size,AVG_MS,\n\t\nFIR ,\"8,192\",\"0.5\",\n,\n",
		"sep=;\rkernel_name;problem_size;avg_ms\rfir;8.192;0,5\r",
		"avg_ms\tkernel_name\tproblem_size\n5E-01\tfir\t8192.0",
	} {
		c, err := correlate.Compare("set", write(t, "my times.CSV", text), correlate.Options{})
		require.NoError(t, err, text)
		assert.InDelta(t, 0, c.Rows[0].Deviation(), 1e-9, text)
	}
}

func TestWhatCannotBeComparedIsRefusedWithTheReason(t *testing.T) {
	t.Chdir(t.TempDir())
	good := write(t, "good.json", record("k", 1, 2))
	for _, c := range []struct{ name, text, want string }{
		{"x.json", record("j", 1, 2), "different programs: dispatch 0 runs k in one and j in the other"},
		{"x.json", record("k", 1), "one has 2 dispatches and the other 1"},
		{"x.json", record("k", 0, 0), "holds no times"},
		{"x.json", `{"schema": 2, "dispatches": 7}`, "has schema 2"},
		{"x.json", `{}`, "no schema"},
		{"x.json", `{"schema": 1`, "no result record"},
		{"x.csv", "kernel_name,avg_ms\nk,1", "no column problem_size"},
		{"x.csv", "kernel_name,problem_size,avg_ms\nk,1,fast", `x.csv:2: avg_ms is "fast"`},
		{"x.csv", "\nkernel_name,problem_size,avg_ms\n\nk,1", `x.csv:4: the row has 2 cells, and the header 3`},
		{"x.csv", "kernel_name,problem_size,avg_ms\nk,1,0,5", `x.csv:2: the row has 4 cells, and the header 3`},
		{"x.csv", "kernel_name,problem_size,avg_ms\nk,1,1", "no row in common"},
		{"x.csv", "kernel_name,problem_size,avg_ms\nk,1,1\nk,1,2", "k_1 twice"},
		{"x.csv", "", "needs a header"},
	} {
		_, err := correlate.Compare(good, write(t, c.name, c.text), correlate.Options{})
		assert.ErrorContains(t, err, c.want)
	}
}
