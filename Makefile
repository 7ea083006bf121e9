# Each target sets up what it needs in .venv. Only Python 3.11 or later has to be there already.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-slow lint bench

demo: $(INSTALLED)
	$(BIN)/soundstage demo

# ARGS goes to pytest: make test ARGS=tests/bundle
test: $(INSTALLED)
	$(BIN)/pytest -n auto --dist worksteal -m "not slow" $(ARGS)

# Frameworks and clients in environments of their own, browsers, and the whole corpus.
test-slow: $(INSTALLED)
	$(BIN)/pytest -n auto --dist worksteal -m slow $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ARGS names some groups: make bench ARGS='inspect calls'
bench: $(INSTALLED)
	@PYTHONPATH=tests $(BIN)/python -m benchmarks $(ARGS)

# The demo's environment is copied when the package is installed.
$(INSTALLED): pyproject.toml $(wildcard environments/kinto/envs/*/*.json*)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --reinstall-package soundstage --editable '.[dev]'
	touch $@
