PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests run in parallel processes, so more threads would only fight over the cores.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
TESTS := pytest -q -n auto --maxprocesses 4 -m "not external"

.PHONY: demo test test-kernels test-lowest test-exports lint wheel-check site freeze

demo: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/sosproof prove "x*y <= 1/4" --assume "x + y == 1" -o build/amgm.json
	$(BIN)/sosproof check build/amgm.json

test: $(VENV)/.with-test
	$(ONE_THREAD) $(BIN)/$(TESTS)

# Other processors round differently. Every x86-64 processor since 2011 can run these two kernels.
test-kernels:
	OPENBLAS_CORETYPE=Sandybridge $(MAKE) test
	OPENBLAS_CORETYPE=Prescott $(MAKE) test

test-lowest: $(VENV)/.installed
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install -q --python build/lowest --resolution lowest-direct -e ".[test]"
	$(ONE_THREAD) build/lowest/bin/$(TESTS)

# Runs the real coqc, lean, pdflatex and chromium; those that are not installed are skipped.
test-exports: $(VENV)/.with-test
	$(BIN)/pytest -q -rs -m external $(PYTEST_ARGS)

# mypy and import-linter do not follow package-dir, so they read the unpacked wheel.
lint: build/wheel $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/wheel && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../mypy sosproof
	cd build/wheel && $(abspath $(BIN))/lint-imports ../../pyproject.toml --no-cache

# The wheel alone, outside the checkout, proves, checks and finds its library.
wheel-check: build/wheel
	rm -rf build/user && $(PYTHON) -m venv build/user && build/user/bin/pip install -q build/dist/*.whl
	cd "$$(mktemp -d)" && export PATH="$(abspath build/user/bin):$$PATH" \
		&& sosproof prove "x + 1/x >= 2" --assume "x > 0" -o proof.json && sosproof check proof.json \
		&& sosproof export proof.json -o proof.v && sosproof library classics --check

.PHONY: build/wheel
build/wheel: $(VENV)/.with-lint
	rm -rf build/dist build/wheel
	$(BIN)/python -m build --outdir build/dist . > /dev/null
	$(BIN)/python -m zipfile -e build/dist/*.whl build/wheel

site: $(VENV)/.with-docs
	$(BIN)/sphinx-build -c docs -d build/site . site

# Rewrites certificates/frozen from the library's sources.
freeze: $(VENV)/.installed
	$(BIN)/python -m sosproof.certificates.freeze

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "sosproof needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	@touch $@

.PRECIOUS: $(VENV)/.with-%
$(VENV)/.with-%: $(VENV)/.installed
	$(BIN)/pip install -q -e ".[$*]"
	@touch $@
