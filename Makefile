PREFIX ?= /usr/local
BUILD := build
export TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/wavejit-tools

# Only what is shipped leaves out the checkout's path. With -trimpath, Go's cache would hand the linters
# and tests of one checkout the cgo files of another, which may be gone.
GO_BUILD := go build -trimpath

# What the tests need.
APT_PACKAGES += gcc g++ clang-22 lld-22 llvm-22 clang-tools-22 clang-15 lld-15
APT_PACKAGES += rocm-device-libs hipcc libamdhip64-dev libhsa-runtime-dev rocminfo librocrand-dev librocprim-dev
APT_PACKAGES += ocl-icd-opencl-dev clinfo clpeak piglit clblast-tests python3-pyopencl python3-numpy
APT_PACKAGES += chromium qemu-user
ROCM6_PACKAGES := hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3
export WAVEJIT_TEST_ROCM6 ?= $(TOOLS)/rocm6
# What the tests of today's ROCm need, in a tree of Debian sid.
SID_PACKAGES += hipcc libamdhip64-dev libhiprtc-builtins6 libamd-comgr-dev rocminfo rocm-opencl-icd libopenblas0
SID_PACKAGES += g++ libopenblas-dev librocblas-dev librocblas4-tests librocblas4-bench librocfft0-tests
SID_PACKAGES += llama.cpp-tests llama.cpp-tools llama.cpp-tools-extra libggml0-backend-hip python3-gguf python3-huggingface-hub
SID_PACKAGES += librocsolver0-tests librocsparse1-tests libmiopen1-tests librocprim-dev libhipblaslt-dev libhipblas-common-dev
# What only the suites named Long need, which CI does not run: more in that tree, and a tree with ROCm 7.
SID_LONG_PACKAGES += libhipblaslt1-bench rocm-smi amd-smi cmake make gcc-16-offload-amdgcn liboffload-21-dev libomp-21-dev
EXPERIMENTAL_PACKAGES += hipcc libamdhip64-dev rocminfo librccl-dev g++
LINT_VERSION := v2.12.2
LINT := $(TOOLS)/lint-$(LINT_VERSION)/golangci-lint

.PHONY: all library wavejit tools lint cross test test-hip conformance install dist examples clean
.PHONY: fuzz test-builds test-manual test-race test-slurm sid sid-long experimental models test-rocm test-rocm-quick

all: wavejit library

wavejit:
	CGO_ENABLED=0 $(GO_BUILD) -o "$(BUILD)/bin/wavejit" ./cmd/wavejit

# One shared object under two names. startup.c explains the linker script and --wrap.
LIBRARY_SOURCE := $(CURDIR)/cmd/libwavejit
LIBRARY_FLAGS := -Wl,-soname,libhsa-runtime64.so.1 '-Wl,--version-script=$(LIBRARY_SOURCE)/exports.map'
LIBRARY_FLAGS += '-Wl,-T,$(LIBRARY_SOURCE)/startup.ld' -Wl,--wrap=_cgo_wait_runtime_init_done,--wrap=pthread_create
library:
	CGO_ENABLED=1 $(GO_BUILD) -buildmode=c-shared -ldflags "-extldflags \"$(LIBRARY_FLAGS)\"" \
		-o "$(BUILD)/lib/libwavejit.so" ./cmd/libwavejit
	rm -f "$(BUILD)/lib/libwavejit.h"
	ln -sf libwavejit.so "$(BUILD)/lib/libhsa-runtime64.so.1"

tools:
	.ci/install apt $(APT_PACKAGES)
	.ci/install conda "$(WAVEJIT_TEST_ROCM6)" $(ROCM6_PACKAGES)
	.ci/install lint "$(LINT)" $(LINT_VERSION)

# .ci/in-sid runs a command in this tree.
sid:
	.ci/build-sid $(SID_PACKAGES)
sid-long: sid
	.ci/build-sid $(SID_LONG_PACKAGES)
# With TREE=experimental, .ci/in-sid runs a command in this one.
experimental:
	TREE=experimental .ci/build-sid $(EXPERIMENTAL_PACKAGES)

# A small language model for llama.cpp, with f16 and with 4-bit weights.
MODELS := $(TOOLS)/models
models: $(MODELS)/smollm2-q4_0.gguf
$(MODELS)/smollm2-f16.gguf: | sid
	mkdir -p "$(MODELS)"
	HF_HOME="$(MODELS)/hub" .ci/in-sid examples/llama/convert.py HuggingFaceTB/SmolLM2-135M-Instruct "$@"
$(MODELS)/smollm2-q4_0.gguf: $(MODELS)/smollm2-f16.gguf
	.ci/in-sid llama-quantize "$<" "$@.partial" Q4_0
	mv "$@.partial" "$@"

lint: tools
	go vet ./...
	"$(LINT)" run ./...

# The command needs no cgo, so it builds for other hosts from here.
cross:
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 $(GO_BUILD) -o "$(BUILD)/cross/linux-arm64/wavejit" ./cmd/wavejit
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO_BUILD) -o "$(BUILD)/cross/darwin-arm64/wavejit" ./cmd/wavejit

# Go compiles while the tools are fetched.
test:
	$(MAKE) -j2 tools cross
	$(MAKE) lint
	go test -timeout 15m ./...
	$(if $(PYTHON_IS_CHECKED),$(MAKE) lint-python test-python,@echo "micromamba is not installed, so Python was not checked" >&2)

# The whole of the OpenCL suites that others wrote. SUITE names a folder of workloads with a run.py,
# GPUS a list of GPUs with commas, and BACK_END one of the JIT's.
conformance: tools
	CI=true go test -v -count 1 -timeout 0 ./cmd/libwavejit -run 'Clinfo|Clpeak|CLBlast|Piglit|Workloads' \
		-conformance -gpus "$(GPUS)" -host "$(BACK_END)" -suite "$(if $(SUITE),$$(realpath -m "$(SUITE)"))"

# Every HIP feature on every target, optimisation level and engine, and AMD's libraries.
test-hip: tools
	.ci/install apt librocsparse-dev
	WAVEJIT_TEST_FULL=1 go test -timeout 60m ./runtime/frontend/hsa

# Seeded samples of the tests of AMD's libraries and llama.cpp: see docs/conformance.md.
SEED ?= 1
SIZE ?= 6
ROCM_TEST = CI=true go test -v -count 1 -timeout 0 -tags rocm ./internal/rocmtest -seed $(SEED) -gpus "$(GPUS)" $(if $(FLAGS),-flags="$(FLAGS)")
test-rocm: sid-long experimental models
	$(ROCM_TEST) -size $(SIZE) -run '$(SUITES)'

# The part that CI runs. It downloads no model.
test-rocm-quick: sid
	$(ROCM_TEST) -size 1 -skip 'LlamaModel|TestLong'

# The suite from every compiler, code object version and target, and all of rocRAND's disassembly.
test-builds: tools
	CI=true go test -timeout 3h ./examples -run HoweverItIsBuilt -every-build
	CI=true go test -timeout 1h ./cmd/wavejit -run DisassemblyOfALibrary -whole-library

# Every command in the manual, the slow ones included.
test-manual: tools sid
	.ci/install apt linux-perf
	CI=true go test -count 1 -timeout 1h ./cmd/wavejit -run Manual -long

test-race: tools
	CI=true go test -race -short -timeout 2h ./...

test-slurm: tools
	.ci/install apt munge slurm-client slurmctld slurmd
	CI=true .ci/with-slurm go test -count 1 ./cmd/wavejit -run Slurm

FUZZ_TIME ?= 1m
fuzz: tools
	for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 20x || exit; \
		done; \
	done

install: all
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install "$(BUILD)/bin/wavejit" "$(DESTDIR)$(PREFIX)/bin/"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" include/wavejit.h include/wavejit_api.h
	install -D -m 644 "$(BUILD)/lib/libwavejit.so" "$(DESTDIR)$(PREFIX)/lib/wavejit/libwavejit.so"
	ln -sf libwavejit.so "$(DESTDIR)$(PREFIX)/lib/wavejit/libhsa-runtime64.so.1"

# An archive that works wherever it is unpacked.
DIST = wavejit-$(shell git describe --tags --always --dirty 2>/dev/null || echo devel)-$(shell go env GOOS)-$(shell go env GOARCH)
dist:
	rm -rf "$(BUILD)/dist/$(DIST)" "$(BUILD)"/dist/*.tar.gz
	$(MAKE) install DESTDIR= PREFIX="$(BUILD)/dist/$(DIST)"
	cp -R LICENSE *.md docs examples "$(BUILD)/dist/$(DIST)/"
	tar -C "$(BUILD)/dist" --owner=0 --group=0 --exclude='*.go' --exclude=testdata -czf "$(BUILD)/dist/$(DIST).tar.gz" "$(DIST)"
	rm -rf "$(BUILD)/dist/$(DIST)"

# Rebuilds the committed code of the examples: one compressed bundle each, for these targets.
EXAMPLE_TARGETS := gfx803 gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201
examples:
	examples/kernels/build $(EXAMPLE_TARGETS)

# Times a suite of OpenCL workloads on wavejit and on native runtimes: see docs/performance.md.
SUITE ?= perf/suite
PEERS ?= pocl intel
INTEL_OPENCL ?= $(TOOLS)/intel-opencl
THREADS ?= 2
SCALE ?= full
REPEAT ?= 5
.PHONY: bench-peers
bench-peers: all
	.ci/install apt clang-22 lld-22 rocm-device-libs python3-pyopencl python3-numpy $(if $(filter pocl,$(PEERS)),pocl-opencl-icd)
	$(if $(filter intel,$(PEERS)),.ci/install conda "$(INTEL_OPENCL)" intel-opencl-rt)
	@perf/peers.py --suite "$(SUITE)" --wavejit "$(BUILD)/bin/wavejit" --flags="$(FLAGS)" --versus="$(VERSUS)" \
		--peers "$(PEERS)" --intel "$(INTEL_OPENCL)" --threads $(THREADS) --scale $(SCALE) --repeat $(REPEAT) $(WORKLOADS)

# Times rocBLAS, llama.cpp and Triton on wavejit against their native peers: see docs/performance.md.
TRITON_VERSION := 3.9.0
TRITON := $(TOOLS)/triton-$(TRITON_VERSION)
ORDER ?= 2048
LAYOUT ?= NN
.PHONY: gemm bench-libraries
gemm: sid
	mkdir -p "$(BUILD)/bench"
	.ci/in-sid g++ -O2 perf/libraries/gemm.cpp -o "$(BUILD)/bench/gemm-openblas" -lopenblas
	.ci/in-sid g++ -O2 perf/libraries/gemm.cpp -o "$(BUILD)/bench/gemm-rocblas" -DROCBLAS -D__HIP_PLATFORM_AMD__ -lrocblas -lamdhip64
bench-libraries: all gemm models $(TRITON)/installed
	@"$(TRITON)/bin/python" perf/libraries/compare.py --build "$(BUILD)" --model "$(MODELS)/smollm2-q4_0.gguf" \
		--flags="$(FLAGS)" --threads $(THREADS) --size $(ORDER) --layout $(LAYOUT) --repeat $(REPEAT) $(LIBRARIES)
$(TRITON)/installed:
	.ci/install apt python3-venv
	python3 -m venv "$(TRITON)"
	"$(TRITON)/bin/python" -m pip install -q triton==$(TRITON_VERSION) numpy
	touch "$@"

include python/python.mk

# Holds sampled timing to detailed timing on generated programs, from fresh seeds unless SEED is given.
PROGRAMS ?= 200
.PHONY: sampling-error sampling-error-libraries
sampling-error: wavejit
	perf/accuracy.py generated --wavejit "$(BUILD)/bin/wavejit" --gpu 'mi300a rx6900xt mi210' --count $(PROGRAMS) \
		$(if $(filter file,$(origin SEED)),,--seed $(SEED))

sampling-error-libraries: all gemm models
	perf/accuracy.py sampling --libraries --wavejit "$(BUILD)/bin/wavejit" --gpu mi210 \
		--gemm "$(BUILD)/bench/gemm-rocblas" --model "$(MODELS)/smollm2-q4_0.gguf"

clean:
	rm -rf build
