PYTHON ?= python3
BIN := .venv/bin
export RERUN
export DATA_DIR := $(abspath $(DATA_DIR))

.PHONY: compare test lint figures

compare: .venv/core
	$(BIN)/python -m fil_theory.compare

test: .venv/all
	$(BIN)/pytest -n 2

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# RERUN=1 DATA_DIR=DIR runs the experiments again first.
figures: .venv/all
	PATH="$(abspath $(BIN)):$$PATH" jupyter execute notebooks/*.ipynb

.venv/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/all: .venv/core
	$(BIN)/pip install -q -c constraints.txt -e ".[deep,cluster,dev]"
	touch $@
