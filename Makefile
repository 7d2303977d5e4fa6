# Each target sets up .venv as it needs, and requires only Python 3.15 or later.
PYTHON ?= python3
BIN := .venv/bin
# Most installed modules are never imported, so compiling them all would only add time.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
JS_CLIENT := $(patsubst %/package.json,%/node_modules,$(wildcard tests/*/*/package.json))

.PHONY: demo test check format pins

# Start a local engine, load a sample, tune, and serve the playground. ARGS="--docs FILE" loads your own.
demo: .venv/.runtime
	$(BIN)/expander demo $(ARGS)

# ARGS goes to pytest: "-n 2" uses two processes and one engine. EXPANDER_TEST_VERSION=2.19 selects the local
# engine's version, and EXPANDER_TEST_URL any other engine.
test: .venv/.dev $(if $(shell command -v npm),$(JS_CLIENT))
	$(BIN)/python -m pytest $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo --no-cache
	$(BIN)/mypy

format: .venv/.dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Pin the newest releases that pyproject.toml allows.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --no-compile --editable '.[dev]'
	build/pins/bin/python -m pip list --format freeze --exclude-editable --exclude pip > constraints.txt
	rm -rf build/pins

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Expander needs Python 3.15 or later. Name one, as in: make PYTHON=python3.15 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --constraint constraints.txt --editable .
	@$(BIN)/python -m compileall -q expander
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@$(BIN)/python -m compileall -q expander
	@touch $@ .venv/.runtime

%/node_modules: %/package.json
	npm install --prefix $* --no-package-lock --no-audit --no-fund --ignore-scripts
	@touch $@
