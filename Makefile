PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test test-slow test-oldest lint bench install install-dev sandbox

# DEMO= takes overrides, as in: make demo DEMO='seed=7 study=again'
demo: install sandbox
	$(BIN)/python -m engine -m experiment=demo $(DEMO)
	$(BIN)/python -m engine report experiment=demo $(DEMO)

test: install-dev sandbox
	$(BIN)/pytest -n auto --dist loadfile -m 'not slow'

test-slow: install-dev sandbox
	$(BIN)/pytest -n auto --dist loadfile -m slow

# The lowest version of each dependency that pyproject.toml allows, in an environment of its own.
test-oldest: install-dev sandbox
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv/oldest
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/oldest --resolution lowest-direct -e '.[embedded,ray,swebench,dev]'
	.venv/oldest/bin/pytest -n auto --dist loadfile

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# BENCH= takes any of: inspect docker growth writer
BENCH ?= inspect
bench: install sandbox .venv/inspect/bin/inspect
	$(BIN)/python -m benchmarks.overhead $(BENCH)

.venv/inspect/bin/inspect:
	$(PYTHON) -m venv .venv/inspect
	.venv/inspect/bin/pip install --quiet --disable-pip-version-check 'inspect-ai>=0.3,<0.4' openai pytest

install: .venv/installed

install-dev: .venv/installed-dev

.venv/installed-dev: .venv/installed
	@$(INSTALL) '.[embedded,ray,swebench,dev]'
	@touch $@

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Graphlift needs Python 3.11 or later: make PYTHON=..." * (sys.version_info < (3, 11)) or 0)'
	@echo "Installing Graphlift into .venv. This downloads its Python packages, which take 1.1 GB on disk."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@scripts/lend-socks $(PYTHON) $(BIN)/python
	@$(INSTALL) '.[embedded]'
	@touch $@

sandbox: install
	@scripts/ensure-sandbox $(BIN)/python
