# A wrapper: it installs the Debian packages that are missing, then calls CMake.
BUILD ?= build
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
PACKAGES = gcc libc6-dev cmake libtcc-dev libopenblas-dev libcjson-dev python3

.PHONY: stepc demo test bench configure clean

stepc: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target stepc

demo: stepc
	$(BUILD)/stepc run mlp

test: configure
	cmake --build $(BUILD) --parallel $(JOBS)
	cd $(BUILD) && ctest --parallel $(JOBS) --output-on-failure --no-tests=error

# PEERS is a Python environment with PyTorch and JAX. If there is none there, one is made.
PEERS ?= build-peers
bench: stepc
	command -v micromamba >/dev/null || .ci/install python3-venv
	command -v g++ >/dev/null || .ci/install g++
	STEPC=$(BUILD)/stepc python3 -B tests/bench/bench.py --peers $(PEERS) $(BENCH_FLAGS)

configure:
	@.ci/install $(PACKAGES)
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)

MAKEFLAGS += --no-print-directory
