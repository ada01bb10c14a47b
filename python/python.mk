# The Python package. The top Makefile includes this.

# The first is the one that every test runs with.
TRITON_VERSIONS := 3.9.0 3.6.0
PYTHON_PACKAGES := python=3.11.17 pytorch-cpu nomkl numpy pandas pytest hatchling ruff=0.16.9 mypy=2.3.0 pip
PYTHON_TOOLS := $(TOOLS)/python/bin
TRITONS := $(TOOLS)/python-triton
PIP = "$(PYTHON_TOOLS)/python" -m pip --quiet
INSTALLED := $(abspath $(BUILD))/python

# Without micromamba there is no PyTorch, and only CI insists on these.
PYTHON_IS_CHECKED := $(CI)$(shell command -v micromamba)

.PHONY: wheel python-tools python-installed lint-python test-python test-triton test-triton-language bench-python

wheel:
	rm -f "$(BUILD)"/dist/wavejit-*.whl
	python3 -m pip wheel --quiet --no-deps --wheel-dir "$(BUILD)/dist" .

python-tools:
	.ci/install conda "$(TOOLS)/python" $(PYTHON_PACKAGES)
	for version in $(TRITON_VERSIONS); do \
		.ci/install pip "$(PYTHON_TOOLS)/python" "$(TRITONS)/$$version" "triton==$$version" || exit; \
	done

# The tests see the package as users do: built as a wheel, and installed from that.
python-installed: python-tools
	rm -rf "$(INSTALLED)"
	$(PIP) install --no-deps --no-build-isolation --target "$(INSTALLED)" .

# The workloads are a fixed yardstick, so they are not edited to satisfy mypy.
lint-python: python-tools
	"$(PYTHON_TOOLS)/ruff" check .
	"$(PYTHON_TOOLS)/mypy" python/wavejit python/hatch_build.py $$(find examples perf -name '*.py' -not -path 'perf/suite/*' -not -path 'perf/further/*')

# $(call python_with,VERSION) is Python with the package and that Triton.
python_with = PYTHONPATH="$(INSTALLED):$(TRITONS)/$(1):$(CURDIR)/python/tests" TRITON_CACHE_DIR="$(TRITONS)/cache" "$(PYTHON_TOOLS)/python"
PYTHON_WITH_TRITON = $(call python_with,$(firstword $(TRITON_VERSIONS)))

test-python: python-installed
	$(PYTHON_WITH_TRITON) -m pytest -q
	$(call python_with,$(lastword $(TRITON_VERSIONS))) -m pytest -q python/tests/test_triton.py -k 'argument or descriptor or do_bench'

# Every kernel with every version of Triton, on each target that it compiles for.
TRITON_GPUS := mi300x,mi355x,rx9070xt,mi210,rx7900xtx
test-triton: python-installed
	for version in $(TRITON_VERSIONS); do \
		$(call python_with,$$version) -m pytest -q python/tests --gpus "$(or $(GPUS),$(TRITON_GPUS))" || exit; \
	done

# A seeded sample of Triton's own tests. TRITON_SOURCE is a checkout of its release TRITON_RELEASE.
TRITON_RELEASE ?= $(lastword $(TRITON_VERSIONS))
CASES ?= 500
LANGUAGE_TESTS := core standard block_pointer libdevice tuple annotations
test-triton-language: python-installed
	cd "$(or $(TRITON_SOURCE),$(error set TRITON_SOURCE))/python/test" && \
		$(call python_with,$(TRITON_RELEASE)) -m pytest -q -p seeded_sample --sample $(CASES) --seed $(SEED) \
		--wavejit "$(or $(GPUS),mi300x)" --wavejit-timing off --device cpu --rootdir . $(LANGUAGE_TESTS:%=unit/language/test_%.py)

# The figures of docs/python.md.
bench-python: python-installed
	go test ./runtime -run '^$$' -bench LaunchOneGroup
	$(PYTHON_WITH_TRITON) python/tests/figures.py launch tuning

# The frameworks that the tests of today's ROCm run under `wavejit exec`. They use only IREE's programs.
.PHONY: frameworks
test-rocm test-rocm-quick: frameworks
frameworks:
	.ci/install pip python3 "$(TOOLS)/pypi/tinygrad" tinygrad==0.14.0
	.ci/install pip python3 "$(TOOLS)/pypi/iree" iree-base-compiler==3.13.0 iree-base-runtime==3.13.0
