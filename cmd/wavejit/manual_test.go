package main

import (
	"encoding/csv"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

var longBlocks = flag.Bool("long", false, "also run the manual's blocks that are marked `sh long`")

// shellPrelude only checks the commands that would run the tests again or change the machine.
const shellPrelude = `
sudo() { "$@"; }
apt() { shift; for package; do apt-cache show "$package" >/dev/null; done; }
make() {
	case ${1-all} in
	all | install | dist) command make "$@" ;;
	*) command make --dry-run "$@" ;;
	esac
}
go() {
	case $1 in
	test) (cd "$CHECKOUT" && command go "$@" -run '^$' -bench '^$') ;;
	*) command go "$@" ;;
	esac
}
`

var (
	fencedBlock = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")
	commandLine = regexp.MustCompile(`(?m)^ *(wavejit|build/bin/wavejit|make|go|hipcc|clang\S*|sudo|git|perf)( [^ :|].*)?$`)
	indented    = regexp.MustCompile(`(?m)^    .*$`)
	linkTarget  = regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
)

func pages(t *testing.T) []string {
	t.Helper()
	root := os.DirFS(testenv.Root())
	top, err := fs.Glob(root, "*.md")
	require.NoError(t, err)
	docs, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)
	return append(top, docs...)
}

// scriptOf joins the sh blocks of a page, and fails if it has a command in any other kind of block.
func scriptOf(t *testing.T, text string) (script string) {
	t.Helper()
	others := indented.FindAllString(fencedBlock.ReplaceAllString(text, ""), -1)
	for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
		switch kind, lines := block[1], block[2]; {
		case kind == "sh", kind == "sh long" && *longBlocks:
			script += lines
		case kind == "":
			others = append(others, lines)
		}
	}
	assert.Empty(t, commandLine.FindAllString(strings.Join(others, "\n"), -1), "commands belong in sh blocks")
	return script
}

// enterCopy enters a copy of the checkout, with a home folder of its own but the same caches.
func enterCopy(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	entries, err := os.ReadDir(testenv.Root())
	require.NoError(t, err)
	args := []string{"-R"}
	for _, entry := range entries {
		if !slices.Contains([]string{".git", "build"}, entry.Name()) {
			args = append(args, filepath.Join(testenv.Root(), entry.Name()))
		}
	}
	testenv.Run(t, "", "cp", append(args, folder)...)
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	t.Setenv("XDG_CACHE_HOME", cache)
	for _, name := range []string{"GOCACHE", "GOENV", "GOMODCACHE"} {
		t.Setenv(name, strings.TrimSpace(string(testenv.Run(t, "", "go", "env", name))))
	}
	for _, name := range []string{"HOME", "PREFIX", "GOBIN"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("GOFLAGS", "-trimpath") // so that the copy's packages are the checkout's to Go's cache
	t.Setenv("CHECKOUT", testenv.Root())
	t.Chdir(folder)
}

func TestManual(t *testing.T) {
	for _, tool := range []string{"hipcc", "clang-22", "clinfo", "apt-cache"} {
		testenv.Tool(t, tool)
	}
	t.Setenv("PATH", filepath.Dir(testenv.Installed(t))+":"+os.Getenv("PATH"))
	enterCopy(t)
	sources, _ := filepath.Glob("*") // the pattern is well formed
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			defer removeAllBut(t, append(sources, "build"))
			output := string(testenv.Run(t, "", "sh", "-exc", shellPrelude+scriptOf(t, readText(t, page))))
			if page == "docs/studies.md" {
				checkStudy(t, output)
			}
		})
	}
}

// removeAllBut keeps one page from relying on another's files.
func removeAllBut(t *testing.T, kept []string) {
	t.Helper()
	present, _ := filepath.Glob("*")
	for _, name := range present {
		if !slices.Contains(kept, name) {
			require.NoError(t, os.RemoveAll(name))
		}
	}
}

func TestManualsLinks(t *testing.T) {
	for _, page := range pages(t) {
		path := filepath.Join(testenv.Root(), page)
		for _, link := range linkTarget.FindAllStringSubmatch(fencedBlock.ReplaceAllString(readText(t, path), ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			assert.NoError(t, err, page)
		}
	}
}

func checkStudy(t *testing.T, output string) {
	t.Helper()
	assert.Contains(t, output, "0 of 4096 sums are wrong")
	assert.Contains(t, output, "the outputs equal the captured ones")
	assert.Contains(t, output, "list.hip:", "pprof shows source lines")
	assert.Contains(t, readText(t, "walk.html"), "list.hip:")

	testenv.Run(t, "", "wavejit", "exec", "--gpu=mi210", "--roi=dispatch=3", "--json=first.json", "--", "./list")
	for _, d := range readRecord(t, "first.json").Dispatches {
		if d.Index == 3 {
			assert.InEpsilon(t, d.Cycles, readRecord(t, "walk.json").Total.Cycles, 0.01)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(readText(t, "study/results.csv"))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 7)
	var small, large int
	_, err = fmt.Sscan(rows[2][2]+" "+rows[6][2], &small, &large)
	require.NoError(t, err)
	assert.Greater(t, small, large, "the list does not fit the smaller L2")
}
