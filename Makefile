# Each target does its own set-up: a venv in .venv, and the real programs that tests need in .tools.
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup
# The checkout is installed in place, so without this each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test-quick test test-full lint bench screenshots docs

demo: $(VENV)/.product
	@$(BIN)/tfwizard demo

test-quick: $(VENV)/.dev
	$(PYTEST) -m 'not full and not worker and not corpus' $(addprefix tests/,answers checkout decide explain machine runs)

test: $(VENV)/.dev
	$(BIN)/python -m tests.support.real
	$(PYTEST) -m 'not full'

test-full: $(VENV)/.dev
	$(BIN)/python -m tests.support.real --all
	$(PYTEST) -m full

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python -m tests.support.real
	$(BIN)/python -m tests.benchmarks

screenshots: $(VENV)/.dev
	$(BIN)/pytest -q tests/tui/test_pictures.py --snapshot-update

docs: $(VENV)/.dev
	$(BIN)/python -m tests.generators.reference

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "tfwizard needs Python 3.11 or newer. Name one: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.product
