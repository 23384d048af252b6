PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --quiet --constraint constraints.txt

.PHONY: run test lint train-env system-packages
.NOTPARALLEL:

run: .venv/serving
	$(BIN)/deixis download photos || echo "Serving without photographs, until that download succeeds."
	$(BIN)/deixis serve $(ARGS)

test: .venv/developing .venv/retico
	$(BIN)/deixis download photos || echo "The tests of photographs need that download."
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

train-env: .venv/serving
	$(INSTALL) --editable '.[train]'

system-packages:
	@.ci/install-packages

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'

.venv/serving: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/developing: pyproject.toml constraints.txt | system-packages $(BIN)/pip
	$(INSTALL) --editable '.[train,render,paper,redis,webgpu]' --group dev
	touch $@

# Apart from the rest, since its pyaudio builds only with a compiler and PortAudio. Each run tries again.
.venv/retico: .venv/developing
	@$(INSTALL) --editable '.[retico]' >$@.log 2>&1 && touch $@ || echo "retico-core did not install: see $@.log"
