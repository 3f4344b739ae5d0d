# Needs only make and Python 3.11 to 3.13. Everything else goes into $(VENV).
VENV ?= .venv
BIN := $(VENV)/bin
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: help demo test lint format constraints check-deploy

help: ## Show this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 15

demo: $(VENV)/.installed ## Train, stream and swap models on a sample; ARGS=--desk adds the review desk
	@$(BIN)/clinorm demo $(ARGS)

test: lint ## Run the linters and the tests; ARGS goes to pytest
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.installed-dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev ## Sort imports and format the code
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

constraints: | $(BIN)/python ## Pin new dependencies; ARGS=--upgrade moves every pin to the latest release
	$(INSTALL) uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --extra bench \
		--no-annotate --custom-compile-command "make constraints" \
		--output-file constraints.txt $(ARGS) pyproject.toml

check-deploy: ## Validate deploy/; CONTRIBUTING.md lists the tools that this needs
	deploy/check.sh

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "clinorm needs Python 3.11 to 3.13: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing clinorm into $(VENV); the first time takes a minute or two."
	@$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing clinorm and its development tools into $(VENV)."
	@$(INSTALL) --constraint constraints.txt --editable ".[dev]"
	@touch $@ $(VENV)/.installed
