# Python 3.11 or later and make are enough: each target first installs what it needs in .venv.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header

.PHONY: serve test lint bench lock

serve: .venv/runtime.installed
	$(BIN)/logitd serve $(ARGS)

test: .venv/dev.installed
	$(BIN)/pytest $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.installed
	$(BIN)/python -m benchmarks $(ARGS)

# Pins stay as they are unless they must move; ARGS=--upgrade moves them all.
lock: | .venv/dev.installed
	$(LOCK) $(ARGS) pyproject.toml --all-extras --group dev -o requirements.lock
	for peers in benchmarks/requirements/*.in; do \
		$(LOCK) $(ARGS) --no-annotate $$peers -o $${peers%.in}.txt || exit; \
	done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "logitd needs Python 3.11 or later: try make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/runtime.installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --constraint requirements.lock --editable .
	@touch $@

.venv/dev.installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --requirement requirements.lock --editable .
	@touch $@ .venv/runtime.installed
