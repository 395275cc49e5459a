PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo serve test test-slow lint bench pins

demo: $(READY)
	$(BIN)/python examples/demo.py

serve: $(READY)
	$(BIN)/mixwell serve

test: lint
	$(BIN)/mixwell setup
	$(BIN)/pytest

test-slow: $(READY)
	$(BIN)/mixwell setup
	$(BIN)/pytest -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY="counts forest"` runs some of them.
bench: $(READY)
	$(BIN)/mixwell setup
	$(BIN)/python -m benchmarks $(ONLY)

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --python-version 3.11 --extra dev \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

$(READY): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -c constraints.txt -e '.[dev]'
	touch $@
