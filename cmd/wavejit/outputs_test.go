package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

const doubleLaunch = `code = "k.cl"
buffers.x = { type = "u8", file = "x.bin" }
buffers.y = { type = "u8", count = 2, expect = "want.bin" }
launch = { kernel = "k", grid = 2, group = 2, args = ["y", "x"] }`

// enterProject enters a folder with a launch file, a GPU description and all that they name.
func enterProject(t *testing.T) {
	t.Helper()
	testenv.Tool(t, "clang-22")
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"launch.toml": doubleLaunch, "x.bin": "\x01\x02", "want.bin": "\x02\x04",
		"k.cl":       "#include \"outer.h\"\nkernel void k(global char *y, global char *x) { y[get_local_id(0)] = N * x[get_local_id(0)]; }",
		"outer.h":    `#include "in #$ner.h"`,
		"in #$ner.h": "#define N 2",
		"gpu.toml":   `base = "base.toml"`, "base.toml": `base = "mi210"`,
	} {
		testenv.WriteFile(t, ".", name, text)
	}
}

// snapshot returns the contents of every file under the working folder.
func snapshot(t *testing.T) map[string]string {
	t.Helper()
	contents := map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			contents[path] = readText(t, path)
		}
		return err
	}))
	return contents
}

func TestNoOutputReplacesAnInput(t *testing.T) {
	enterProject(t)
	succeed(t, "run", "launch.toml", "--capture=c.wjc", "--json=r.json")
	require.NoError(t, os.MkdirAll("records/deep", 0o700))
	require.NoError(t, os.Link("r.json", "records/r.json"))
	require.NoError(t, os.Link("x.bin", "hard"))
	for link, target := range map[string]string{"soft": "k.cl", "down": "records/deep", "dangling": "new", "page.html": "r.json"} {
		require.NoError(t, os.Symlink(target, link))
	}
	absolute, err := filepath.Abs("launch.toml")
	require.NoError(t, err)
	before := snapshot(t)

	commands := [][]string{
		{"run", "launch.toml", "--json=new", "--trace=./new"}, {"run", "launch.toml", "--json=new", "--capture=dangling"},
		{"run", "saxpy", "--size=small", "--json=records/new", "--trace=down/../new"},
		{"run", "saxpy", "--size=small", "--gpu=gpu.toml", "--json=base.toml"},
		{"replay", "c.wjc", "--json=c.wjc"}, {"replay", "c.wjc", "--capture=c.wjc"},
		{"bench", "saxpy", "--gpu=gpu.toml", "--json=base.toml"},
		{"report", "r.json", "-o", "records/r.json"}, {"report", "r.json", "-o", "page.html"}, {"report", "records", "-o", "page.html"},
		{"correlate", "r.json", "r.json", "-o", "r.json"}, {"correlate", "records", "records", "-o", "records/r.json"},
	}
	for i, path := range []string{
		absolute, "k.cl", "outer.h", "in #$ner.h", "x.bin", "want.bin", "gpu.toml", "base.toml", "hard", "soft", "down/../../k.cl",
	} {
		commands = append(commands, []string{"run", "launch.toml", "--gpu=gpu.toml", []string{"--json", "--capture", "--trace"}[i%3], path})
	}
	for _, args := range commands {
		assert.Contains(t, refuse(t, statusUsage, args...), "would replace", args)
	}
	assert.Equal(t, before, snapshot(t))
	succeed(t, "run", "launch.toml", "--json=/dev/null", "--trace=/dev/null", "--capture=c.wjc")
}

func TestSaveReplacesOnlyAFileThatFillsABuffer(t *testing.T) {
	enterProject(t)
	saving := func(path string, edits ...string) string {
		return launchIn(t, ".", doubleLaunch, append(edits, "count = 2", "count = 2, save = '"+path+"'")...)
	}
	for _, path := range []string{"launch.toml", "k.cl", "outer.h", "want.bin", "base.toml"} {
		launch, before := saving(path), readText(t, path)
		assert.Contains(t, refuse(t, statusUsage, "run", launch, "--gpu=gpu.toml"), "would replace", path)
		assert.Equal(t, before, readText(t, path))
	}
	assert.Contains(t, refuse(t, statusUsage, "run", saving("y"), "--json=y"), "would replace")
	assert.Regexp(t, "launch.toml:3: .*buffer x", refuse(t, statusUsage, "run", saving("y", `"x.bin"`, `"x.bin", save = "y"`)))
	assert.NoFileExists(t, "y")

	succeed(t, "run", saving("x.bin"))
	assert.Equal(t, "\x02\x04", readText(t, "x.bin"))
}
