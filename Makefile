PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
GPU_PYTHON ?= 3.12
GPU_PLATFORM ?= manylinux2014_x86_64
RESULTS ?= gpu-results.json
PACK := .gpu-pack
PACK_INSTALL := $(PYTHON) -m pip install --quiet --constraint constraints.txt --target $(PACK) \
	--no-compile --only-binary :all: --python-version $(GPU_PYTHON) --platform $(GPU_PLATFORM)

.PHONY: run test lint bench install gpu-pack test-gpu

run: $(VENV)/.installed
	$(BIN)/wann search configs/digits.yaml

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.engines
	$(BIN)/python -m benchmarks.jax_training
	$(BIN)/python -m benchmarks.floors
	$(BIN)/python -m benchmarks.scaling

# What a machine with a GPU and no network is likely to lack, for its Python and processor.
gpu-pack:
	rm -rf $(PACK)
	$(PACK_INSTALL) pydantic cloudpickle farama-notifications
	$(PACK_INSTALL) --no-deps gymnasium

# Installs nothing: it uses the Python at hand, with its own CUDA build of torch.
test-gpu:
	PYTHONPATH=$(CURDIR):$(CURDIR)/$(PACK) $(PYTHON) -m benchmarks.gpu_suite --out $(RESULTS) $(if $(SIMULATE),--simulate)

install: $(VENV)/.installed-for-tests

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "wann needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/.installed-for-tests: $(VENV)/.installed
	$(INSTALL) '.[dev,cuda]'
	touch $@
