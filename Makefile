PYTHON ?= python3
VENV := .venv
MARKS ?= not slow
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint docs

demo: $(VENV)/app
	$(VENV)/bin/mergewright demo

test: $(VENV)/dev
	$(VENV)/bin/python -m pytest -n 4 --dist worksteal -m "$(MARKS)" $(PYTEST_ARGS)

lint: $(VENV)/dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

docs: $(VENV)/app
	$(VENV)/bin/python docs/reference.py

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Mergewright needs Python 3.11 or newer. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/app: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/dev: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/app
