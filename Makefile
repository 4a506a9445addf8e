PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.DEFAULT_GOAL := help
.PHONY: help install demo test test-slow lint format lock clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

install: $(INSTALLED) ## Make .venv, with the locked dependencies and the kubegraft command

$(INSTALLED): pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements/dev.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

demo: $(INSTALLED) ## Patch and refuse a real `kubectl apply` on a local control plane; KEEP=1 keeps it running
	@exec $(BIN)/python -m scripts.demo $(if $(KEEP),--keep)

# With the files in their own order, a worker starts a folder's shared control plane only once.
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
# Under PYTHONDONTWRITEBYTECODE, every server would otherwise compile the source anew.
BYTECODE := $(BIN)/python -m compileall -q webhook

test: $(INSTALLED) ## Run the tests, with a real API server; ARGS go to pytest
	@$(BYTECODE)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(INSTALLED) ## Run the tests that wait for restarts, controllers or heavy load
	@$(BYTECODE)
	$(PYTEST) -m slow $(ARGS)

lint: $(INSTALLED) ## Check style, types and the layer order
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/ruff format .

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

lock: $(INSTALLED) ## Lock the dependencies again; ARGS=--upgrade takes newer ones
	$(LOCK) pyproject.toml $(ARGS) --generate-hashes --output-file requirements/runtime.txt
	$(LOCK) pyproject.toml $(ARGS) --group dev --constraint requirements/runtime.txt --output-file requirements/dev.txt
	$(LOCK) --group compile --constraint requirements/dev.txt --generate-hashes --output-file requirements/compile.txt

clean: ## Remove .venv and the caches
	rm -rf $(VENV) build dist .hypothesis .*_cache

include $(wildcard make/*.mk)
