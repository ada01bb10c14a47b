package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

const hostile = `=<script>alert("x")</script>`

// sample writes a record in which fill(float*) takes three times as long as the other kernel.
func sample(t *testing.T, dispatches int, slowdown uint64) string {
	t.Helper()
	record := runtime.NewResult("mi210")
	for i := range dispatches {
		d := runtime.Dispatch{Index: i, Kernel: hostile, Timing: "sampled", Queue: i % 2, StartSeconds: new(record.Total.Seconds)}
		d.Instructions, d.Cycles = 100, 1000
		if i%2 == 1 {
			d.Kernel, d.Cycles = "_Z4fillPf", 3000*slowdown
		}
		if i == 1 {
			d.DetailedCycles = d.Cycles
			d.Analysis = &timing.Analysis{
				Bottleneck: "DRAM bandwidth", Stalls: timing.Stalls{Memory: 2250, Launch: 750},
				Utilization: timing.Utilization{Vector: 0.1, DRAM: 0.9},
				Flops:       6 << 20, Peaks: timing.Peaks{Vector: 45000, L1: 11000, L2: 5000, DRAM: 1600},
				Memory: timing.Traffic{L2: timing.Cache{Bytes: 4096, HitRate: 0.25}, DRAMReadBytes: 3 << 20},
				Code: []timing.InstructionTime{
					{Offset: 0x100, Text: "s_waitcnt vmcnt(0)", Count: 50, StallCycles: 850, File: "/src/fill.hip", Line: 7},
					{Offset: 0x104, Text: "s_endpgm", Count: 50, StallCycles: 50, File: "/src/fill.hip", Line: 8},
				},
			}
		}
		d.Seconds, d.CyclesLow, d.CyclesHigh = float64(d.Cycles)/1e9, d.Cycles-10, d.Cycles+10
		record.Add(d)
	}
	text, err := json.Marshal(record)
	require.NoError(t, err)
	return testenv.WriteFile(t, t.TempDir(), "result.json", text)
}

func write(t *testing.T, name string, inputs ...string) (path, text string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	require.NoError(t, Write(path, inputs...))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, string(data)
}

// browse opens a page in Chromium, which must log nothing and ask for nothing else, and returns its DOM.
func browse(t *testing.T, html string) string {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, html)
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--enable-logging=stderr", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var log strings.Builder
	browser := exec.CommandContext(t.Context(), testenv.Tool(t, "chromium"), append(args, server.URL)...)
	browser.Stderr = &log
	dom, err := browser.Output()
	require.NoError(t, err, log.String())
	assert.NotContains(t, log.String(), "CONSOLE")
	assert.EqualValues(t, 1, requests.Load())
	assert.NotContains(t, string(dom), "ZgotmplZ", "the template refused a value")
	return string(dom)
}

func TestPageOfALongRun(t *testing.T) {
	_, html := write(t, "page.html", sample(t, 100_000, 1))
	assert.Less(t, len(html), 500_000)
	assert.NotContains(t, html, "<script")
	dom := browse(t, html)
	for _, want := range []string{
		"fill(float*)", "75.0%", "(149,500,000 to 150,500,000)", "=&lt;script&gt;", "GPU 0, queue 1",
		"vector memory: 75.0%", "3 MiB", "2097 GFLOP/s, 2.00 FLOP for each byte of DRAM, at 66% of its bandwidth", "L2 5000 GB/s",
		"vector FP32 45000 GFLOP/s", "s_waitcnt vmcnt(0)", "94.4%", "fill.hip:7",
	} {
		assert.Contains(t, dom, want)
	}
}

func TestTheTimelineShowsQueuesSideBySide(t *testing.T) {
	record := runtime.NewResult("mi210")
	for queue := range 2 {
		d := runtime.Dispatch{Index: queue, Kernel: "k", Timing: "sampled", Queue: queue, StartSeconds: new(0.0)}
		d.Cycles, d.Seconds, d.SharedSeconds = 1700, 2e-6, 1e-6
		record.Add(d)
	}
	text, err := json.Marshal(record)
	require.NoError(t, err)
	_, html := write(t, "page.html", testenv.WriteFile(t, t.TempDir(), "result.json", text))
	assert.Len(t, regexp.MustCompile(`class="shared" x="0[.0]*" width="1000[.0]*" height="11[.0]*"`).FindAllString(html, -1), 2)
	assert.Contains(t, html, "lost to other queues")
}

func TestPageOfTwoRuns(t *testing.T) {
	_, html := write(t, "page.html", sample(t, 2, 1), sample(t, 2, 2))
	assert.Regexp(t, `(?s)all kernels.*?&#43;75\.0%.*?fill\(float\*\).*?&#43;100\.0%`, html)
}

func TestPageOfASweep(t *testing.T) {
	folder := t.TempDir()
	testenv.WriteFile(t, folder, "results.csv",
		"l2.size,gpu,cycles,seconds,error\n1MiB,a,40,4e-6,\n1MiB,b,30,3e-6,\n2MiB,a,20,2e-6,\n2MiB,b,,,<b>failed</b>\n")
	_, html := write(t, "page.html", folder)
	dom := browse(t, html)
	assert.Equal(t, 4, strings.Count(dom, "<polyline"))
	assert.Equal(t, 6, strings.Count(dom, "<circle"))
	assert.Contains(t, dom, "l2.size=2MiB: 2 us gpu=a")
	assert.Contains(t, dom, "&lt;b&gt;failed")
}

func TestTable(t *testing.T) {
	_, text := write(t, "table.csv", sample(t, 2, 1))
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	assert.Equal(t, "'"+hostile, rows[1][1])
	cells := map[string]string{}
	for i, name := range rows[0] {
		cells[name] = rows[2][i]
	}
	assert.Subset(t, cells, map[string]string{
		"kernel": "fill(float*)", "cycles": "3000", "start_seconds": "1e-06", "l2_hit_rate": "0.25", "dram_read_bytes": "3145728",
	})
}

func TestTrace(t *testing.T) {
	_, text := write(t, "trace.json", sample(t, 2, 1))
	var trace struct{ TraceEvents []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(text), &trace))
	require.Len(t, trace.TraceEvents, 5)
	assert.Subset(t, trace.TraceEvents[4], map[string]any{"name": "fill(float*)", "ph": "X", "ts": 1.0, "dur": 3.0, "pid": 1.0, "tid": 2.0})
}

func TestProfile(t *testing.T) {
	path, _ := write(t, "guest.pprof", sample(t, 2, 1))
	assert.Regexp(t, `(?s)of 4000 total.* 2700 .*fill.* /src/fill.hip:7`, string(testenv.Run(t, "", "go", "tool", "pprof", "-top", "-lines", path)))
	assert.Contains(t, string(testenv.Run(t, "", "go", "tool", "pprof", "-top", "-sample_index=instructions", path)), "of 200 total")
}

func TestBadInput(t *testing.T) {
	folder, record := t.TempDir(), sample(t, 2, 1)
	page := filepath.Join(folder, "page.html")
	for want, args := range map[string][]string{
		"has schema 2":     {page, testenv.WriteFile(t, folder, "newer.json", `{"schema": 2, "total": 1}`)},
		"has no schema":    {page, testenv.WriteFile(t, folder, "other.json", `{}`)},
		"no result record": {page, testenv.WriteFile(t, folder, "cut.json", `{"schema": 1, "disp`)},
		"results.csv":      {page, folder},
		"must end in":      {"page.pdf", record},
		"from one record":  {"table.csv", record, record},
		"would replace":    {record, record},
	} {
		assert.ErrorContains(t, Write(args[0], args[1:]...), want)
	}
	assert.NoFileExists(t, page)
}
