PYTHON ?= python3
BIN := .venv/bin
INSTALL = $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet --constraint constraints.txt $(PIP_FLAGS) --editable
OLDEST_TESTS ?= tests/store/test_old_stores.py tests/run/test_loop.py tests/learning tests/blocks tests/methods/test_clap.py \
	tests/methods/test_whole_tower.py tests/methods/test_visual_prompts.py tests/sweep/test_quick_loop.py \
	tests/data/test_images.py tests/data/test_parquet.py tests/report/test_formats.py

.PHONY: demo docs test test-local test-ray test-gpu test-oldest lint lock

demo: .venv/installed
	$(BIN)/python -m raycl.sweep sweeps/quickstart.yaml

docs: .venv/installed-docs
	$(BIN)/python -m docs.generator.build

test: test-local test-ray

# Niced, so that with `make --jobs 2 test` these take only the time that Ray's leave.
test-local: .venv/installed-dev
	nice -n 19 $(BIN)/python -m pytest -m "not ray and not cuda" --numprocesses 2 --dist loadfile

test-ray: .venv/installed-dev
	$(BIN)/python -m pytest -m ray

# `make test-gpu PYTHON=python3` installs nothing and uses that Python's packages, for a machine without a network.
ifeq ($(origin PYTHON),command line)
GPU_PYTHON := $(PYTHON)
else
GPU_PYTHON := $(BIN)/python
GPU_INSTALLED := .venv/installed-dev
endif

# Each part can be run alone, as in `make test-gpu-bf16`. Only the last needs Ray and MLflow.
test-gpu: test-gpu-fp32 test-gpu-bf16 test-gpu-fp16 test-gpu-speed test-gpu-ray

test-gpu-fp32 test-gpu-bf16 test-gpu-fp16: test-gpu-%: $(GPU_INSTALLED)
	$(GPU_PYTHON) -m pytest -q -rs tests/gpu/test_contract.py -k $*

test-gpu-speed: $(GPU_INSTALLED)
	$(GPU_PYTHON) -m benchmarks.speed --gpu-only

test-gpu-ray: $(GPU_INSTALLED)
	$(GPU_PYTHON) -m pytest -q -rs tests/gpu/test_sweep.py

# Every dependency at its lower bound, in an environment of its own. The `transformers` extra would raise some.
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	sed -n '/^dependencies/,/^]/s/ *"\([^[>]*\).*>=\([^,"]*\).*/\1==\2/p' pyproject.toml > .venv-oldest/bounds.txt
	.venv-oldest/bin/python -m pip install --quiet --constraint .venv-oldest/bounds.txt --editable . pytest hypothesis
	.venv-oldest/bin/python -m pytest $(OLDEST_TESTS)

# Record the versions in .venv as the tested ones.
lock:
	echo '# The versions that the tests ran on. `make lock` rewrites this file.' > constraints.txt
	$(BIN)/python -m pip list --format freeze --exclude raycl --exclude pip --exclude setuptools >> constraints.txt

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(INSTALL) .
	touch $@

.venv/installed-docs: pyproject.toml constraints.txt
	$(INSTALL) '.[docs]'
	touch .venv/installed $@

.venv/installed-dev: pyproject.toml constraints.txt
	$(INSTALL) '.[dev]'
	touch .venv/installed .venv/installed-docs $@
