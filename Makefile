PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
EXAMPLE = src/unmine/example
# pip compiles no editable source. Where Python may not write bytecode either, each process would compile it anew.
BYTECODE = $(BIN)/python -m compileall -q src

.PHONY: install demo test lint dist clean

install: $(VENV)/.installed
	$(BYTECODE)

demo: install
	mkdir -p demo
	$(BIN)/unmine hide $(EXAMPLE)/shop.csv --secrets $(EXAMPLE)/secrets.txt \
		--support 2% --confidence 50% -o demo/release.csv --force

test: $(VENV)/.installed-test
	$(BYTECODE)
	PYTHONHASHSEED=0 $(BIN)/pytest -q -n 2 --dist loadgroup --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

dist: $(VENV)/.installed-dev
	rm -rf dist
	$(BIN)/python -m build

# Drops the compiled kernels too. No edit needs that: their cache follows the source.
clean:
	rm -rf demo dist
	find src -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
