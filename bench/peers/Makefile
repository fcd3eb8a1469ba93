# Builds the peers. The harness asks for those it needs: make -C bench/peers OUT=DIR DIR/NAME
# A new NAME.c, NAME.cpp, NAME/main.go or NAME/Cargo.toml needs no rule, only any libraries below.

OUT ?= $(abspath ../../build-bench/peers)
GCC = gcc -O2 -Wall -D_GNU_SOURCE
GXX = g++ -std=c++20 -O2 -Wall
CLANGXX = clang++-19 -std=c++20 -O2 -Wall
HEADERS = $(wildcard *.h *.hpp)

$(OUT)/libuv: LIBS = -luv
$(OUT)/floor_uring: LIBS = -luring
$(OUT)/tbb $(OUT)/tbb_for $(OUT)/tbb_trees: LIBS = -ltbb
$(OUT)/boost_context: LIBS = -l:libboost_context.a
$(OUT)/boost_fiber: LIBS = -l:libboost_fiber.a -l:libboost_context.a
$(OUT)/asio_io: LIBS = -lssl -lcrypto
$(OUT)/asio $(OUT)/asio_io: GXX = $(CLANGXX)

$(OUT)/%: %.c $(HEADERS)
	$(GCC) $< -o $@ $(LIBS)
$(OUT)/%: %.cpp $(HEADERS)
	$(GXX) -DNDEBUG $< -o $@ $(LIBS)

# Any NAME.cpp can also be asked for by compiler, and with its frames pooled.
$(OUT)/%_gcc: %.cpp $(HEADERS)
	$(GXX) $< -o $@
$(OUT)/%_clang: %.cpp $(HEADERS)
	$(CLANGXX) $< -o $@
$(OUT)/%_gcc_tuned: %.cpp $(HEADERS)
	$(GXX) -DTUNED $< -o $@
$(OUT)/%_clang_tuned: %.cpp $(HEADERS)
	$(CLANGXX) -DTUNED $< -o $@

# Debian 12's Go is too old, so one on PATH is used, or else conda-forge's.
GO := $(or $(shell command -v go),$(OUT)/go-toolchain/bin/go)
$(OUT)/go-toolchain/bin/go:
	@command -v micromamba >/dev/null || { echo "needs Go 1.23 or later on PATH" >&2; exit 1; }
	@echo "Installing Go from conda-forge into $(OUT)/go-toolchain"
	micromamba create -q -y -p $(OUT)/go-toolchain -c conda-forge go-nocgo

.SECONDEXPANSION:
$(OUT)/%: %/main.go $$(wildcard $$*/*.go) | $(GO)
	CGO_ENABLED=0 $(GO) build -C $* -buildvcs=false -o $@

# Builds a copy, to keep Cargo.lock out of the source, against Debian's crates.
$(OUT)/%: %/Cargo.toml $$(wildcard $$*/src/*.rs) requeue.rs
	@command -v cargo >/dev/null || { echo "needs cargo 1.85 or later on PATH" >&2; exit 1; }
	mkdir -p $@.src && cp -pr $*/. $@.src && cp -p requeue.rs $@.src/src
	cargo build -q --release --offline --manifest-path $@.src/Cargo.toml \
	    --target-dir $@.src/target --config 'source.crates-io.replace-with="debian"' \
	    --config 'source.debian.directory="/usr/share/cargo/registry"'
	cp $@.src/target/release/$*-peer $@
