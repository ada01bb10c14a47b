package testenv

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/wavejit/wavejit/"

// mayImport lists the folders that the code of each folder may import. Tests may import any.
var mayImport = map[string][]string{
	"isa":      {},
	"loader":   {"isa"},
	"interp":   {"isa"},
	"jit":      {"isa", "interp"},
	"timing":   {"isa", "interp"},
	"runtime":  {"isa", "loader", "interp", "jit", "timing"},
	"examples": {"loader", "timing", "runtime"},
	"perf":     {"isa", "loader", "interp", "jit", "timing", "runtime", "examples"},
	"cmd":      {"isa", "loader", "interp", "jit", "timing", "runtime", "examples", "perf"},
	"internal": {}, // plumbing that every folder may import
}

func listPackages(t *testing.T, format string) []string {
	t.Helper()
	t.Setenv("CGO_ENABLED", "1")
	return strings.Split(strings.TrimSpace(string(Run(t, "", "go", "list", "-f", format, module+"..."))), "\n")
}

func folderOf(path string) string {
	folder, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
	return folder
}

func TestImportOrder(t *testing.T) {
	for _, line := range listPackages(t, `{{.ImportPath}} {{join .Imports " "}}`) {
		paths := strings.Fields(line)
		from := folderOf(paths[0])
		allowed, known := mayImport[from]
		require.True(t, known, "%s is in a folder that has no place in the import order", paths[0])
		for _, path := range paths[1:] {
			if to := folderOf(path); strings.HasPrefix(path, module) && to != from && to != "internal" {
				assert.True(t, slices.Contains(allowed, to), "%s must not import %s", paths[0], path)
			}
		}
	}
}

func TestOnlyTheLibraryNeedsCgo(t *testing.T) {
	for _, path := range listPackages(t, `{{if .CgoFiles}}{{.ImportPath}}{{end}}`) {
		assert.True(t, path == "" || strings.HasPrefix(path, module+"cmd/libwavejit"), "%s uses cgo", path)
	}
}

func TestTheCoreOfTheRuntimeImportsNoOtherPartOfIt(t *testing.T) {
	const core = module + "runtime/internal/core/"
	checked := 0
	for _, line := range listPackages(t, `{{.ImportPath}} {{join .Imports " "}}`) {
		paths := strings.Fields(line)
		for i := 1; i < len(paths) && strings.HasPrefix(paths[0], core); i++ {
			checked++
			assert.True(t, folderOf(paths[i]) != "runtime" || !strings.HasPrefix(paths[i], module) || strings.HasPrefix(paths[i], core),
				"%s must not import %s", paths[0], paths[i])
		}
	}
	assert.Positive(t, checked)
}
