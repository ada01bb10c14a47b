package opencl

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/runtime/internal/clang"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// stage is one of the three calls that run the compiler, by the errors that it gives.
type stage struct{ badOptions, noCompiler, failure status }

var (
	building  = stage{invalidBuildOptions, compilerNotAvailable, buildProgramFailure}
	compiling = stage{invalidCompilerOptions, compilerNotAvailable, compileProgramFailure}
	linking   = stage{invalidLinkerOptions, linkerNotAvailable, linkProgramFailure}
)

// step makes a binary, without the lock.
type step func(options []string) (binaryKind, clang.Output, error)

var (
	errOptions    = errors.New("invalid options")
	optionRefused = regexp.MustCompile(`(?m)^(clang\S*: )?error: (unknown argument|unsupported option|invalid value)`)
	takesValue    = []string{"-D", "-U", "-I", "-include", "-isystem", "-Xclang", "-mllvm"}
	linkOptions   = []string{"-create-library", "-enable-link-options", "-cl-denorms-are-zero", "-cl-no-signed-zeros",
		"-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-fast-relaxed-math"}
)

// splitOptions reads options as a shell would. clang judges those that look like options.
func splitOptions(text string) ([]string, error) {
	words, err := shellquote.Split(strings.NewReplacer("\r", " ", "-cl-no-signed-zeroes", "-cl-no-signed-zeros").Replace(text))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errOptions, err)
	}
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case len(word) < 2 || word[0] != '-' || word == "--":
			return nil, fmt.Errorf("%w: %q is not an option", errOptions, word)
		case slices.Contains(takesValue, word):
			if i++; i == len(words) {
				return nil, fmt.Errorf("%w: %s needs a value", errOptions, word)
			}
		}
	}
	return words, nil
}

// run makes one binary for devices, and loads it if it is executable.
func (s stage) run(p *program, devices []*clDevice, optionText *byte, makeBinary step) status {
	text := unix.BytePtrToString(optionText)
	for _, d := range devices {
		p.builds[d].unload()
		p.builds[d].status, p.builds[d].options = buildInProgress, text
	}
	if p.source != nil {
		p.hidesArgs = !strings.Contains(text, "-cl-kernel-arg-info")
	}
	var kind binaryKind
	var out clang.Output
	options, err := splitOptions(text)
	if err == nil {
		unlocked(func() { kind, out, err = makeBinary(options) })
	}
	for _, d := range devices {
		if err == nil && kind == executable {
			err = p.builds[d].load(d, out.Code, p.source)
		}
	}
	code, log := s.judge(err)
	for _, d := range devices {
		b := p.builds[d]
		b.status, b.log = buildSuccess, out.Log+log
		if code == success {
			b.binary = programBinary{kind, out.Code}
			continue
		}
		b.unload()
		if b.status = buildError; p.source != nil {
			b.binary = programBinary{}
		}
	}
	return code
}

func (b *build) load(d *clDevice, code, source []byte) error {
	object, err := parseExecutable(code)
	if err != nil {
		return err
	}
	loaded, err := d.Load(object)
	if err == nil {
		loaded.Text = source
		b.module = &module{Module: loaded}
		publish(b.module)
	}
	return err
}

// judge returns the error code for what went wrong, and the text for the log.
func (s stage) judge(err error) (status, string) {
	if err == nil {
		return success, ""
	}
	log := fmt.Sprintf("error: %v\n", err)
	if refused, ok := errors.AsType[*clang.Error](err); ok {
		log = refused.Log
	}
	switch {
	case errors.Is(err, clang.ErrMissing):
		guest.Warn("%v", err)
		return s.noCompiler, log
	case errors.Is(err, errOptions) || optionRefused.MatchString(log):
		return s.badOptions, log
	}
	return s.failure, log
}

// checkIdle returns the devices of a build that may start.
func (p *program) checkIdle(count uint32, first *handle, notify callback, userData uintptr) []*clDevice {
	devices := choose(p.devices, count, first)
	check(notify != 0 || userData == 0, invalidValue)
	check(p.kernels == 0, invalidOperation)
	for _, d := range devices {
		check(p.builds[d].status != buildInProgress, invalidOperation)
	}
	return devices
}

func (p *program) clangSource(options []string) clang.Source {
	if thePlatform.system.ShowsSource() {
		options = append([]string{"-gline-tables-only"}, options...)
	}
	return clang.Source{Language: clang.OpenCL, Text: withMediaFunctions(p.source), Target: thePlatform.system.GPU.Target,
		Options: append(deviceOptions(thePlatform.system.Target), options...)}
}

func buildProgram(p *program, count uint32, first *handle, options *byte, notify callback, userData uintptr) {
	devices := p.checkIdle(count, first, notify, userData)
	check(!p.linked, invalidOperation)
	defer drop(hold(p))
	given := p.builds[devices[0]].binary
	code := building.run(p, devices, options, func(options []string) (_ binaryKind, out clang.Output, err error) {
		switch {
		case p.source != nil:
			out, err = clang.Build(context.Background(), p.clangSource(options))
		case given.kind == executable:
			out.Code = given.code
		default:
			out, err = clang.Link(context.Background(), thePlatform.system.GPU.Target, [][]byte{given.code}, options)
		}
		return executable, out, err
	})
	notify.run(uintptr(p.handle), userData)
	check(code == success, code)
}

func compileProgram(p *program, count uint32, first *handle, options *byte,
	headerCount uint32, firstHeader *handle, firstName **byte, notify callback, userData uintptr) {
	names, headers := list(headerCount, firstName, invalidValue), map[string][]byte{}
	for i, h := range slices.Backward(list(headerCount, firstHeader, invalidValue)) { // the first of a name wins
		check(names[i] != nil, invalidValue)
		headers[unix.BytePtrToString(names[i])] = lookup[*program](h, invalidProgram).source
	}
	devices := p.checkIdle(count, first, notify, userData)
	check(p.source != nil, invalidOperation)
	defer drop(hold(p))
	code := compiling.run(p, devices, options, func(options []string) (binaryKind, clang.Output, error) {
		source := p.clangSource(options)
		source.Headers = headers
		out, err := clang.Compile(context.Background(), source)
		return compiledObject, out, err
	})
	notify.run(uintptr(p.handle), userData)
	check(code == success, code)
}

func linkProgram(c *clContext, count uint32, first *handle, optionText *byte,
	inputCount uint32, firstInput *handle, notify callback, userData uintptr) handle {
	devices := choose(c.devices, count, first)
	check(inputCount > 0 && (notify != 0 || userData == 0), invalidValue)
	var objects [][]byte
	var inherited []string
	for _, h := range list(inputCount, firstInput, invalidValue) {
		b := lookup[*program](h, invalidProgram).linkable(devices)
		objects = append(objects, b.binary.code)
		inherited = append(inherited, codeOptions(b.options)...)
	}
	options, err := splitOptions(unix.BytePtrToString(optionText))
	check(err == nil && !slices.ContainsFunc(options, func(o string) bool { return !slices.Contains(linkOptions, o) }), invalidLinkerOptions)
	isLibrary := slices.Contains(options, "-create-library")
	check(isLibrary || !slices.Contains(options, "-enable-link-options"), invalidLinkerOptions)

	p := newProgram(c, devices)
	p.linked = true
	h := publish(p)
	code := linking.run(p, devices, optionText, func(options []string) (binaryKind, clang.Output, error) {
		if isLibrary {
			out, err := clang.Archive(context.Background(), thePlatform.system.GPU.Target, objects)
			return library, out, err
		}
		out, err := clang.Link(context.Background(), thePlatform.system.GPU.Target, objects, append(inherited, options...))
		return executable, out, err
	})
	notify.run(uintptr(h), userData)
	if code != success {
		panic(failedObject{h, code})
	}
	return h
}

// linkable returns p's object or library for one of devices.
func (p *program) linkable(devices []*clDevice) *build {
	at := slices.IndexFunc(devices, func(d *clDevice) bool {
		b := p.builds[d]
		return b != nil && b.status != buildInProgress && (b.binary.kind == compiledObject || b.binary.kind == library)
	})
	check(at >= 0, invalidOperation)
	return p.builds[devices[at]]
}

// codeOptions returns those of an object's options that the device libraries must agree with.
func codeOptions(text string) []string {
	options, _ := splitOptions(text) // they have been accepted
	return slices.DeleteFunc(options, func(option string) bool {
		return option != "-mwavefrontsize64" && option != "-cl-fp32-correctly-rounded-divide-sqrt" &&
			!strings.HasPrefix(option, "-mcode-object-version=")
	})
}
