PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo serve test test-slow lint bench pins

demo: $(READY)
	$(BIN)/mixwell simulate sites mixwell-data/demo/sites.csv --force \
		--set sites=60 min_periods=30 max_periods=100 --save-request mixwell-data/demo/fit.json
	$(BIN)/mixwell fit --request mixwell-data/demo/fit.json --report mixwell-data/demo/report.html

serve: $(READY)
	$(BIN)/mixwell serve

test: lint
	$(BIN)/mixwell setup
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: $(READY)
	$(BIN)/mixwell setup
	$(BIN)/pytest -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY="speed forest"` runs some of them.
bench: $(READY)
	$(BIN)/mixwell setup
	$(BIN)/python -m benchmarks $(ONLY)

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --python-version 3.15 --extra dev \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/uv:
	@$(PYTHON) platforms.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.1

$(READY): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -c constraints.txt -e '.[dev]'
	touch $@
