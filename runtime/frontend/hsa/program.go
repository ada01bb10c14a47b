//go:build linux

package hsa

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/guest"
	"github.com/wavejit/wavejit/timing"
)

// program is what the running process shows of the GPU that it needs. Looking from inside also
// serves a program that a script starts, or whose kernels are all in libraries.
type program struct {
	files   []programFile // those that embed GPU code, the executable first
	hip     string        // the major version of the HIP runtime, if one is loaded
	hipCode interp.Range
}

type programFile struct {
	path    string
	targets []loader.TargetID
}

// unknownToHIP is the processors of built-in GPUs that each major version of HIP refuses.
var unknownToHIP = map[string][]string{"5": {"gfx942", "gfx950", "gfx1100", "gfx1201"}, "6": {"gfx950"}}

// code is an executable part of a file that the process has mapped.
type code struct {
	interp.Range
	path string
}

func mappedCode() (all []code) {
	maps, _ := os.ReadFile("/proc/self/maps") // without /proc, nothing is found
	for line := range strings.Lines(string(maps)) {
		_, rest, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		c := code{path: "/" + rest}
		if _, err := fmt.Sscanf(line, "%x-%x r-xp", &c.Start, &c.End); err == nil && isFile {
			all = append(all, c)
		}
	}
	return all
}

// fileAt returns the path of the file whose code is at addr, if there is one.
func fileAt(addr uint64) string {
	for _, c := range mappedCode() {
		if c.Holds(addr, 1) {
			return c.path
		}
	}
	return ""
}

// isCLR reports whether a file is AMD's runtime for HIP or OpenCL. Python's wheels change the names' endings.
func isCLR(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, "libamdhip64") || strings.HasPrefix(name, "libamdocl")
}

var thisProgram = sync.OnceValue(func() (p program) {
	self, _ := os.Executable() // without /proc, nothing is found
	paths := []string{self}
	for _, c := range mappedCode() {
		if name := filepath.Base(c.path); strings.HasPrefix(name, "libamdhip64") {
			_, version, _ := strings.Cut(name, ".so.")
			p.hip, _, _ = strings.Cut(version, ".")
			p.hipCode = c.Range
		} else if !slices.Contains(paths, c.path) {
			paths = append(paths, c.path)
		}
	}
	for _, path := range paths {
		if targets := embeddedTargets(path); len(targets) > 0 {
			p.files = append(p.files, programFile{path, targets})
		}
	}
	return p
})

func embeddedTargets(path string) []loader.TargetID {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Munmap(data) }() // cannot fail: it was just mapped
	targets, _ := loader.HostTargets(data)   // most libraries have none
	return targets
}

func (f programFile) runsOn(gpu loader.TargetID) bool {
	return slices.ContainsFunc(f.targets, func(t loader.TargetID) bool { return t.RunsOn(gpu) })
}

// suits reports whether the HIP runtime knows a processor, and every one of files has code for it.
func (p program) suits(files []programFile, xnack bool) func(processor string) bool {
	return func(processor string) bool {
		target, err := isa.LookupTarget(processor)
		return err == nil && !slices.Contains(unknownToHIP[p.hip], processor) &&
			!slices.ContainsFunc(files, func(f programFile) bool { return !f.runsOn(targetID(target, xnack)) })
	}
}

// fitProgram names a GPU that suits as many of the program's files as can be. It goes by their processors
// alone, since checkProgram gives the better advice on XNACK.
func fitProgram() string {
	p := thisProgram()
	for files := len(p.files); files >= 0; files-- {
		with, without := p.suits(p.files[:files], true), p.suits(p.files[:files], false)
		if name, found := timing.Find(func(processor string) bool { return with(processor) || without(processor) }); found {
			return name
		}
	}
	return ""
}

// checkProgram explains why HIP is about to refuse the program, since HIP's own message does not.
func checkProgram(sys *device.System) {
	p, gpu := thisProgram(), targetID(sys.Target, sys.Options.Xnack)
	if slices.Contains(unknownToHIP[p.hip], gpu.Processor) {
		guest.Warn("HIP %s may not know %s, the processor of %s: choose another --gpu, or a newer HIP", p.hip, gpu.Processor, sys.GPU.Name)
	}
	for _, f := range p.files {
		if f.runsOn(gpu) {
			continue
		}
		advice := "rebuild it with --offload-arch=" + gpu.Processor
		if f.runsOn(targetID(sys.Target, !sys.Options.Xnack)) {
			advice = "change HSA_XNACK"
		} else if name, found := p.advise(f, sys.Options.Xnack); found {
			advice = "use --gpu " + name + ", or " + advice
		}
		guest.Warn("%s has code for %s, but %s is a %s: %s",
			f.path, strings.Trim(fmt.Sprint(f.targets), "[]"), sys.GPU.Name, gpu, advice)
	}
}

// advise names a GPU for a file, and if possible for the rest of the program too.
func (p program) advise(f programFile, xnack bool) (name string, found bool) {
	if name, found = timing.Find(p.suits(p.files, xnack)); found {
		return name, true
	}
	return timing.Find(program{}.suits([]programFile{f}, xnack))
}
