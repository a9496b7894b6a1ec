# Needs only Python 3.11 or later, and make. Everything is installed inside this folder.
PYTHON ?= python3
LABEL_STUDIO_VERSION = 1.23.2
ML_BACKEND_VERSION = 1.0.9
BIN = .venv/bin
INSTALL = $(BIN)/uv pip install --quiet --compile-bytecode --python

.PHONY: demo install test check bench label-studio requirements

demo: install
	$(BIN)/headstart demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/python -m pytest

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench label-studio
	$(BIN)/python -m benchmarks $(BENCH)

# For the tests on real parts. Each needs an environment of its own.
label-studio: .label-studio/installed .ml-backend/installed

requirements: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -o requirements/run.txt
	for extra in dev bench; do \
		$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
			pyproject.toml --extra $$extra -c requirements/run.txt -o requirements/$$extra.txt; \
	done

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Headstart needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml requirements/run.txt | $(BIN)/uv
	$(INSTALL) $(BIN)/python -r requirements/run.txt -e .
	@touch $@

.venv/installed-%: requirements/%.txt .venv/installed
	$(INSTALL) $(BIN)/python -r $<
	@touch $@

.label-studio/installed: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .label-studio
	$(INSTALL) .label-studio/bin/python label-studio==$(LABEL_STUDIO_VERSION)
	@touch $@

# label-studio-ml imports redis and rq, but does not ask for them.
.ml-backend/installed: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .ml-backend
	$(INSTALL) .ml-backend/bin/python label-studio-ml==$(ML_BACKEND_VERSION) redis rq
	@touch $@
