# Part of the Makefile. docs/platforms.md says what each target needs, and what it leaves out.

.PHONY: test-portable test-newest test-free-threaded test-arm test-windows lint-wheels

CONDA_CREATE := micromamba create --quiet --yes --channel conda-forge --prefix
KERNEL_TESTS := tests/test_textbook.py tests/test_equivalence.py tests/test_variants.py

# Every other build must give the bits of the ordinary one.
BITS := build/bits.json
SAME_BITS := --same-bits-as=$(BITS)

$(BITS): tests/test_variants.py $(VENV)/has-test $(VENV)/built
	mkdir -p build
	$(BIN)/python tests/test_variants.py > $@

# The plain C that Microsoft's compiler gets, held to the standard.
test-portable: $(BITS)
	$(CC) -std=c11 -pedantic-errors -fsyntax-only -DLINCLASS_PORTABLE -DCYTHON_INLINE=inline \
		-x c src/kernels/shims.h
	$(call install,portable,-Dportable=true)
	PYTHONPATH=$(abspath build/portable/site) $(PYTEST) $(SAME_BITS) $(KERNEL_TESTS)

# Makes targets with the Python in build/NAME: $(call with-python,NAME) TARGETS
# One variant of the kernels is enough to test a Python, and builds in a third of the time.
with-python = $(MAKE) PYTHON=build/$(1)/python/bin/python VENV=build/$(1)/venv \
	BUILD_OPTIONS="-Davx=false $(BUILD_OPTIONS)"

test-newest: $(BITS) | build/newest/python
	$(call with-python,newest) test ARGS="$(SAME_BITS) --cases=2 $(ARGS)"

test-free-threaded: $(BITS) | build/free-threaded/python
	$(call with-python,free-threaded) $(addprefix build/free-threaded/venv/,has-kernel-test built)
	build/free-threaded/venv/bin/python -m pytest --quiet $(SAME_BITS) --cases=2 $(ARGS) \
		$(KERNEL_TESTS) tests/test_threads.py

# pip judges markers by the Python that runs it, so it may install ONNX peers that cannot work here.
test-arm test-windows: test-%: $(BITS) build/%/has-libraries | build/%/python
	$(call install,$*,--cross-file=$(abspath platforms/$*/cross.ini))
	platforms/$*/python -m pytest --quiet $(SAME_BITS) -m 'not native' --cases=2 \
		--ignore=tests/test_onnx.py -o faulthandler_timeout=600 \
		-o faulthandler_exit_on_timeout=true $(ARGS)

lint-wheels: | build/actionlint
	build/actionlint/bin/actionlint

build/newest/python:
	$(CONDA_CREATE) $(abspath $@) 'python>=3.14'

build/free-threaded/python:
	$(CONDA_CREATE) $(abspath $@) python-freethreading

# The emulated Pythons have the version that their build-details.json describe.
build/arm/python:
	$(CONDA_CREATE) $(abspath $@) --platform linux-aarch64 python=3.12

build/windows/python:
	$(CONDA_CREATE) $(abspath $@) --platform win-64 python=3.12
	x86_64-w64-mingw32-gcc -shared -o $@/bcryptprimitives.dll platforms/windows/bcryptprimitives.def

build/actionlint:
	$(CONDA_CREATE) $(abspath $@) actionlint

WHEELS_arm := --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64
# pip judges markers by the machine that it runs on, so it misses what only Windows needs.
WHEELS_windows := --platform win_amd64 colorama tzdata

build/%/has-libraries: pyproject.toml | $(VENV)/has-build
	rm -rf $(@D)/libraries
	$(BIN)/pip install --quiet --no-compile --no-warn-conflicts --only-binary :all: \
		--python-version 3.12 --target $(@D)/libraries --group test $(WHEELS_$*)
	touch $@
