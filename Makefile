# Every target sets up what it needs in $(VENV), and builds linclass from this checkout.

PYTHON ?= python3
VENV ?= .venv
# Options for a new build, such as -Dportable=true.
BUILD_OPTIONS ?=
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

SOURCES := meson.build meson.options pyproject.toml $(shell find src -type f -not -name '*.pyc')
INSTALL := $(BIN)/pip install --quiet --no-build-isolation --no-deps . \
	$(addprefix -Csetup-args=,$(BUILD_OPTIONS))
PYTEST := $(BIN)/python -m pytest --numprocesses auto --quiet $(ARGS)
COMMA := ,

# Builds another linclass, in build/NAME/site: $(call install,NAME,MESON OPTIONS)
install = $(INSTALL) --upgrade --target build/$(1)/site -Cbuild-dir=build/$(1)/meson \
	$(addprefix -Csetup-args=,$(2))

.PHONY: demo test test-checked test-sanitized lint bench figures gallery api clean
.PRECIOUS: $(VENV)/has-%

demo: $(VENV)/has-demo $(VENV)/built
	$(BIN)/python examples/demo.py

test: $(VENV)/has-test $(VENV)/built
	$(PYTEST)

# The same tests, with every index in the kernels checked.
test-checked: $(VENV)/has-test $(VENV)/has-build
	$(call install,checked,-Dchecked=true)
	PYTHONPATH=$(abspath build/checked/site) $(PYTEST)

# The same tests, under GCC's AddressSanitizer and UBSan. Those that measure time or memory
# would measure the sanitizer.
test-sanitized: $(VENV)/has-test $(VENV)/has-build
	$(call install,sanitized,-Db_sanitize=address$(COMMA)undefined -Doptimization=1)
	PYTHONPATH=$(abspath build/sanitized/site) \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=halt_on_error=1 \
	$(PYTEST) -m 'not native'

# The tests on other Pythons, compilers and machines.
include platforms/tests.mk

lint: $(VENV)/has-lint $(VENV)/built
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint src/_core.pyx src/kernels/*.pxd src/kernels/*.pxi
	$(BIN)/mypy

# For example: make bench ARGS="defaults --shape 100000x50", or ARGS=--help
bench: $(VENV)/has-bench $(VENV)/built
	$(BIN)/python -m bench $(ARGS)

# Rewrites the tables and charts of docs/benchmarks.md: all of them, or those of the suites in ARGS.
figures: $(VENV)/has-bench $(VENV)/built
	$(BIN)/python -m bench --write docs/benchmarks.md $(ARGS)

gallery: $(VENV)/has-demo $(VENV)/built
	$(BIN)/python examples/draw_gallery.py

api: $(VENV)/has-demo $(VENV)/built
	$(BIN)/python docs/write_api.py

clean:
	rm -rf build $(VENV)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group $*
	touch $@

$(VENV)/built: $(SOURCES) $(VENV)/has-build
	$(INSTALL) --force-reinstall -Cbuild-dir=$(VENV)/meson
	touch $@

.DELETE_ON_ERROR:
.NOTPARALLEL:
