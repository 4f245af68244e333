PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: demo test lint lock

demo: $(VENV)/.product
	$(BIN)/clipsay caption examples/dog.mp4

test: $(VENV)/.development
	$(BIN)/pytest

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Pins what the environment holds now.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

# Torch comes first and from its makers: the default build for Linux brings 6 GB of CUDA.
$(VENV)/.product: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --no-deps --retries 1 --index-url https://download.pytorch.org/whl/cpu torch
	$(INSTALL) --editable .
	touch $@

$(VENV)/.development: $(VENV)/.product
	$(INSTALL) --editable '.[all,dev]'
	touch $@
