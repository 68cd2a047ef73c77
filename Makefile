PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest test-newest test-install test-earlier lint docs benchmark

demo: .venv/installed
	$(BIN)/structsparse demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

# The ends of what pyproject.toml admits. Choose the Python too: make test-oldest PYTHON=python3.11
test-oldest: RESOLUTION := lowest-direct
test-newest: RESOLUTION := highest
test-oldest test-newest: .venv/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) build/$@
	$(BIN)/uv pip install --quiet --python build/$@ --resolution $(RESOLUTION) --editable ".[test]"
	build/$@/bin/pytest -q -n auto

test-install:
	PYTHON=$(PYTHON) .ci/install

# Programs that followed the manual of this commit must keep working.
EARLIER ?= a97b7fa
test-earlier: .venv/installed
	$(BIN)/python .ci/earlier_programs.py $(EARLIER)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

benchmark: .venv/installed
	$(BIN)/python -m benchmarks.compare

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
