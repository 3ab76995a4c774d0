PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark quality

demo: .venv/product
	$(BIN)/estream demo

# Each set of rules is compiled on a core of its own, instead of both in every test process.
test: export NUMBA_BOUNDSCHECK = 1
test: .venv/tools
	$(BIN)/estream replay paper --set model.rules=paper --no-report --output build/warm --overwrite & \
	$(BIN)/python -c "import worker; worker.EStream().process([[0.0]])"; wait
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
	$(BIN)/python -m benchmarks.quality --real ../shared/data/real --data ../shared/data/streams

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/tools: .venv/product
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
