PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark quality

demo: .venv/product
	$(BIN)/estream demo

test: .venv/tools
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/tools
	$(BIN)/python -m benchmarks.speed

quality: .venv/tools
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks.quality --data ../shared/data/streams

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/tools: .venv/product
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
