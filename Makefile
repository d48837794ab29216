PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt
EXTRAS := cvx,postgres,s3,dev
BUILD_INPUTS := pyproject.toml constraints.txt $(shell find spdcore/csrc -type f)
SPEED_BENCHMARKS := answers starting growth largest_costs serving views building supernet eigh \
	layers scaling data_loading long_table long_recordings paper_radar precision

.PHONY: run test lint sanitize image-check bench bench-paper bench-exports bench-sensors
.PHONY: bench-accuracy bench-search bench-budgets bench-use bench-deciding bench-cells bench-studies
.PHONY: bench-twelve bench-operations bench-claims bench-declarative bench-service bench-dashboard

## Start the service and submit a demo search.
run: $(VENV)/.product
	$(BIN)/spdnas serve --demo $(ARGS)

## More processes than cores, since the tests of the service often wait. They start hundreds of
## interpreters, which PYTHONDONTWRITEBYTECODE would have compile the source each.
test: $(VENV)/.development build/web
	$(BIN)/python -m compileall -q spdcore/spdcore backend worker dashboard
	$(BIN)/pytest --numprocesses=3 --dist=loadgroup --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Run the kernels' tests under AddressSanitizer and UBSan. Needs GCC and CMake.
sanitize: $(VENV)/.development
	PYTHON=$(BIN)/python tests/sanitize.sh

## Build the image with buildah, and run the Compose file's commands in it. See docs/deployment.md.
image-check: $(VENV)/.development
	PYTHON=$(BIN)/python tests/image.sh

## Time the product. Run nothing else meanwhile.
bench: $(VENV)/.development build/rivals
	set -e; for name in $(SPEED_BENCHMARKS); do PYTHONPATH=tests $(BIN)/python benchmarks/$$name.py; done

bench-paper: $(VENV)/.development
	$(BIN)/python benchmarks/paper_accuracy.py

bench-accuracy: $(VENV)/.development
	$(BIN)/python benchmarks/accuracy.py $(ARGS)

bench-search: $(VENV)/.development
	$(BIN)/python benchmarks/ablations.py $(ARGS)

bench-budgets: $(VENV)/.development
	$(BIN)/python benchmarks/budgets.py $(ARGS)

bench-use: $(VENV)/.development
	$(BIN)/python benchmarks/in_use.py $(ARGS)

bench-deciding: $(VENV)/.development
	$(BIN)/python benchmarks/deciding.py $(ARGS)

bench-claims: $(VENV)/.development
	$(BIN)/python benchmarks/claims.py $(ARGS)
	$(BIN)/python benchmarks/wrong_labels.py

bench-twelve: $(VENV)/.development build/rivals
	$(BIN)/python benchmarks/twelve.py $(ARGS)

bench-operations: $(VENV)/.development
	$(BIN)/python benchmarks/operations.py $(ARGS)

bench-exports: $(VENV)/.development build/onnxruntime
	$(BIN)/python benchmarks/exports.py $(ARGS)

bench-sensors: $(VENV)/.development
	$(BIN)/python benchmarks/sensors.py

bench-cells: $(VENV)/.development
	$(BIN)/python benchmarks/supernet_cells.py $(ARGS)

bench-studies: $(VENV)/.development
	$(BIN)/python benchmarks/studies.py $(ARGS)

bench-declarative: $(VENV)/.development
	$(BIN)/python benchmarks/declarative.py $(ARGS)

## Load the service, on SQLite and on Postgres with Redis, with the servers that the tests use.
bench-service: $(VENV)/.development
	PYTHONPATH=tests $(BIN)/python benchmarks/service_load.py $(ARGS)

bench-dashboard: $(VENV)/.development
	PYTHONPATH=tests $(BIN)/python benchmarks/dashboard_load.py

## aeon needs other versions of NumPy and SciPy than spdnas.
build/rivals:
	$(PYTHON) -m venv $@
	$@/bin/pip install aeon==1.6.0 $$(grep ^torch== constraints.txt) || { rm -r $@; false; }

## All that an exported model needs.
build/onnxruntime:
	$(PYTHON) -m venv $@
	$@/bin/pip install --constraint constraints.txt onnxruntime numpy || { rm -r $@; false; }

## Without npm, the test of the browser example skips.
build/web:
	-npm install --silent --no-save --ignore-scripts --prefix $@ onnxruntime-web@1.31.1

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || { \
		echo "spdnas needs Python 3.11 to 3.14, and $(PYTHON) is $$($(PYTHON) -V 2>&1)."; \
		echo "Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12"; false; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) --editable . --config-settings=cmake.define.SPDNAS_THIS_MACHINE=ON
	touch $@

$(VENV)/.development: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) --editable '.[$(EXTRAS)]'
	touch $@ $(VENV)/.product
