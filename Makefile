PYTHON ?= python3
BIN := .venv/bin
INSTALL = $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable

.PHONY: demo test test-local test-ray lint

demo: .venv/installed
	$(BIN)/python -m raycl.sweep sweeps/quickstart.yaml

test: test-local test-ray

# Niced, so that with `make --jobs 2 test` these take only the time that Ray's leave.
test-local: .venv/installed-dev
	nice -n 19 $(BIN)/python -m pytest -m "not ray" --numprocesses 2 --dist loadfile

test-ray: .venv/installed-dev
	$(BIN)/python -m pytest -m ray

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml
	$(INSTALL) '.[dev]'
	touch .venv/installed $@
