PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock
# Between them, these use nearly every dependency.
LOWEST_TESTS := \
	tests/metrics/test_evaluate.py::test_the_command_gives_every_score_and_the_words_at_fault \
	tests/stored/test_released.py::test_the_old_default_captions_checks_reports_and_trains_on \
	tests/vlm/test_language.py::test_reading_in_two_goes_gives_the_checkpoints_scores \
	tests/web/test_stored_model.py

.PHONY: demo test lint lowest lock

demo: $(VENV)/.product
	$(BIN)/clipsay caption examples/dog.mp4

test: $(VENV)/.development
	$(BIN)/pytest

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Each dependency's lowest allowed version, in an environment that borrows the rest from $(VENV).
lowest: $(VENV)/.development
	$(BIN)/python -m venv --clear --without-pip $(LOWEST)
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir(*{site.getsitepackages()[:1]})")' \
		> "$$(echo $(LOWEST)/lib/*/site-packages)/borrowed.pth"
	$(BIN)/python .ci/lowest.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--only-binary :all: --requirement $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pytest --disable-plugin-autoload -p pytest_timeout -p no:cacheprovider \
		$(LOWEST_TESTS)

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
