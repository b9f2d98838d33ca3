PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
CONTRACT := $(addprefix tests/wann/test_,engines.py agnostic.py control.py hints.py training.py regression.py cuda.py)

.PHONY: run test lint bench install test-gpu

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
	$(BIN)/python -m benchmarks.floors
	$(BIN)/python -m benchmarks.scaling

# Installs nothing: it uses the Python at hand, with its own CUDA build of torch.
test-gpu:
	$(PYTHON) -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch sees no CUDA device")'
	$(PYTHON) -m pytest --gpu --override-ini addopts=--import-mode=importlib -ra $(CONTRACT)
	$(PYTHON) -m benchmarks.gpu

install: $(VENV)/.installed-for-tests

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "wann needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/.installed-for-tests: $(VENV)/.installed
	$(INSTALL) '.[dev,cuda]'
	touch $@
