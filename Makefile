PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LAYERS := bench core examples proofs reductions solvers tasks

.PHONY: demo test lint test-backends test-wheel

demo: $(VENV)/with-all
	$(BIN)/rewardsmith design examples/frozen-lake.yaml

test: $(VENV)/with-dev
	$(BIN)/pytest -q -n auto

# The checkers need the installed shape of the package, which this tree of links gives them.
lint: $(VENV)/with-dev
	rm -rf build/tree && mkdir -p build/tree/rewardsmith
	ln -s $(addprefix ../../../,$(LAYERS) $(filter-out %/__pycache__,$(wildcard api/*))) build/tree/rewardsmith/
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict -p rewardsmith
	PYTHONPATH=build/tree $(BIN)/lint-imports --no-cache

# With another PYTHON and VENV, this tries the engines' versions for that interpreter.
test-backends: $(VENV)/with-test
	$(BIN)/pytest -q -n auto tests/solvers

test-wheel: $(VENV)/with-dev
	PYTHON=$(PYTHON) bash tests/wheel.sh

$(VENV)/with-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
