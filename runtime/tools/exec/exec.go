// Package exec puts unmodified OpenCL, HSA and HIP programs on an emulated GPU, and gathers the
// records of all of their processes.
package exec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/driver"
	"github.com/wavejit/wavejit/runtime/internal/guest"
	"github.com/wavejit/wavejit/runtime/internal/machine"
	"github.com/wavejit/wavejit/timing"
)

const libraryName = "libwavejit.so"

// FindLibrary returns the shared library that programs load: $WAVEJIT_LIBRARY, or else the one that
// was built or installed with the running executable.
func FindLibrary() (string, error) {
	if goruntime.GOOS != "linux" {
		return "", fmt.Errorf("OpenCL and HIP programs run only on Linux, not on %s", goruntime.GOOS)
	}
	if path := os.Getenv("WAVEJIT_LIBRARY"); path != "" {
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("WAVEJIT_LIBRARY: %w", err)
		}
		return filepath.Abs(path)
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, folder := range []string{"../lib/wavejit", "../lib", "."} {
		path := filepath.Join(filepath.Dir(self), folder, libraryName)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed with %s: run `make` or `make install` in wavejit's source "+
		"and use the wavejit that it builds, or set WAVEJIT_LIBRARY", libraryName, self)
}

// Session is the setting for one run of a program and its children.
type Session struct {
	// Options has the defaults filled in.
	Options runtime.Options

	gpu     *timing.GPU
	dir     string
	linkDir string // where the link to the library is, if it needs one
	preload string
	encoded string
}

// NewSession checks options, and prepares for programs to load the given shared library.
func NewSession(library string, options runtime.Options) (*Session, error) {
	system, err := machine.Open(options)
	if err != nil {
		return nil, err
	}
	s := &Session{Options: system.Options, gpu: system.GPU}
	if err := system.Close(); err != nil {
		return nil, err
	}
	if s.dir, err = newFolder(os.TempDir()); err != nil {
		return nil, err
	}
	if err := s.prepare(library, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// newFolder returns a path with no links, which is how programs get it back from realpath.
func newFolder(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return "", fmt.Errorf("the folder for temporary files: %w", err)
	}
	return os.MkdirTemp(parent, "wavejit-exec-")
}

// linkForPreload gives the library a path without what LD_PRELOAD takes for separators.
func (s *Session) linkForPreload(library string) (err error) {
	const separators = " :"
	if s.preload = library; !strings.ContainsAny(library, separators) {
		return nil
	}
	if s.linkDir = s.dir; strings.ContainsAny(s.dir, separators) {
		if s.linkDir, err = newFolder("/tmp"); err != nil {
			return err
		}
	}
	s.preload = filepath.Join(s.linkDir, libraryName)
	return os.Symlink(library, s.preload)
}

func (s *Session) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Session) prepare(library string, options runtime.Options) (err error) {
	if _, statErr := os.Stat(options.GPU); statErr == nil && !slices.Contains(timing.Names(), options.GPU) {
		if options.GPU, err = filepath.Abs(options.GPU); err != nil { // the program may change its folder
			return err
		}
	}
	encoded, err := json.Marshal(options)
	if err != nil {
		return err
	}
	s.encoded = string(encoded)
	return errors.Join(
		s.linkForPreload(library),
		driver.Write(s.path("driver"), s.gpu, s.Options.Devices),
		guest.NewFolder(s.path("journals")),
		os.Mkdir(s.path("vendors"), 0o700),
		os.WriteFile(s.path("vendors/wavejit.icd"), []byte(library+"\n"), 0o600),
	)
}

// Environ returns this process's environment, changed so that a program started with it finds the
// emulated GPU and no other.
func (s *Session) Environ() []string {
	join := func(parts ...string) string { return strings.Trim(strings.Join(parts, ":"), ":") }
	simulated := ""
	if s.Options.Clock == device.ClockSimulated {
		simulated = "1"
	}
	set := [][2]string{
		{clockVariable, simulated},
		{guest.OptionsVariable, s.encoded},
		{guest.JournalVariable, s.path("journals")},
		{driver.RootVariable, s.path("driver")},
		{"OCL_ICD_VENDORS", s.path("vendors") + "/"},
		{"OCL_ICD_FILENAMES", ""},
		{"OCL_ICD_DEFAULT_PLATFORM", ""},
		// Unlike a search path, this also wins over the DT_RPATH of a HIP runtime.
		{"LD_PRELOAD", join(os.Getenv("LD_PRELOAD"), s.preload)},
		{"ASAN_OPTIONS", join("verify_asan_link_order=0", os.Getenv("ASAN_OPTIONS"))},
		{"GPU_ENABLE_COOP_GROUPS", cmp.Or(os.Getenv("GPU_ENABLE_COOP_GROUPS"), "1")},
	}
	env := os.Environ()
	for _, variable := range set {
		prefix := variable[0] + "="
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
		if variable[1] != "" {
			env = append(env, prefix+variable[1])
		}
	}
	return env
}

// Dispatches visits the records so far, also those of processes that crashed, without holding them
// in memory. A dispatch that is still running has an Error that begins with "interrupted".
// Processes are numbered from 0, in the order of their first dispatches. It returns the
// name and the target of their GPU.
func (s *Session) Dispatches(visit func(runtime.Dispatch) error) (gpu, target string, err error) {
	for d, err := range guest.Records(s.path("journals")) {
		if err == nil {
			err = visit(d)
		}
		if err != nil {
			return "", "", err
		}
	}
	chosen := guest.Chosen(s.path("journals"))
	return cmp.Or(chosen.Name, s.gpu.Name), cmp.Or(chosen.Target, s.gpu.Target), nil
}

// Simulated returns how far the timeline has come in the process that is furthest on, in seconds.
func (s *Session) Simulated() float64 { return guest.Simulated(s.path("journals")) }

// Whole reports whether no record was lost, as on a full disk.
func (s *Session) Whole() bool { return guest.Whole(s.path("journals")) }

// Close discards the records.
func (s *Session) Close() error { return errors.Join(os.RemoveAll(s.dir), os.RemoveAll(s.linkDir)) }
