PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt
EXTRAS := cvx,eeg,dev
BUILD_INPUTS := pyproject.toml constraints.txt $(shell find spdcore/csrc -type f)
SPEED_BENCHMARKS := eigh supernet layers scaling data_loading paper_radar precision

.PHONY: run test lint sanitize bench bench-paper

## Start the service and submit a demo search.
run: $(VENV)/.product
	$(BIN)/spdnas serve --demo $(ARGS)

test: $(VENV)/.development
	$(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Run the kernels' tests under AddressSanitizer and UBSan. Needs GCC and CMake.
sanitize: $(VENV)/.development
	PYTHON=$(BIN)/python tests/sanitize.sh

## Time the product. Run nothing else meanwhile.
bench: $(VENV)/.development
	set -e; for name in $(SPEED_BENCHMARKS); do $(BIN)/python benchmarks/$$name.py; done

bench-paper: $(VENV)/.development
	$(BIN)/python benchmarks/paper_accuracy.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.development: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) --editable '.[$(EXTRAS)]'
	touch $@ $(VENV)/.product
