# The front door to CMake. docs/contributing.md describes the targets and these settings:
#   SANITIZE=address,undefined   ONLY=folder   TARGETS="a b"   WERROR=1   JOBS=n   PORT=aarch64
#   ROWS="a b"   ROUNDS=n   PREFIX=folder

comma := ,
BUILD ?= build$(addprefix -,$(PORT))$(addprefix -,$(subst $(comma),-,$(SANITIZE)))
JOBS ?= $(shell nproc)

configure = cmake -S . -B $(BUILD) --log-level=WARNING -DCAWAIT_SANITIZE=$(SANITIZE) \
            -DCMAKE_COMPILE_WARNING_AS_ERROR=$(if $(WERROR),ON,OFF) -DCMAKE_TARGET_MESSAGES=OFF \
            $(if $(PORT),--toolchain cmake/toolchains/$(PORT).cmake)
build = $(configure) && MAKEFLAGS=-s cmake --build $(BUILD) -j $(JOBS) --target
run_tier = $(build) tests-$(1)$(if $(ONLY),-$(ONLY)) && \
           ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error \
                 --no-label-summary -L '^$(1)$$' $(if $(ONLY),-L '^$(ONLY)$$')

.PHONY: all install package demo test test-slow test-all soak bench bench-width bench-docs lint format clean
.NOTPARALLEL:
.SILENT:

all:
	$(build) $(or $(TARGETS),all)

install: all
	cmake --install $(BUILD) $(addprefix --prefix ,$(PREFIX))

package:
	tools/install-packages package
	$(build) package

demo:
	tools/install-packages demo
	$(build) all
	tools/demo $(BUILD)/examples/http

test:
	tools/install-packages test
	$(call run_tier,quick)

test-slow:
	tools/install-packages test test-all package
	$(call run_tier,slow)

test-all: test test-slow

soak:
	tools/install-packages test test-all soak
	$(call run_tier,soak)

bench:
	tools/install-packages bench
	python3 bench/harness $(foreach row,$(ROWS),'$(row)') $(addprefix --rounds=,$(ROUNDS)) \
	                      $(addprefix --compilers=,$(COMPILERS))

bench-width:
	tools/install-packages bench
	python3 bench/harness --width $(addprefix --compilers=,$(COMPILERS))

bench-docs:
	python3 bench/harness --publish

lint:
	tools/install-packages test lint
	$(configure)
	python3 tools/lint.py $(ONLY)

format:
	tools/install-packages lint
	python3 tools/lint.py --fix format $(ONLY)

clean:
	rm -rf build build-*/
