PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: run test lint train-env

run: .venv/serving
	$(BIN)/deixis serve $(ARGS)

test: .venv/developing
	$(BIN)/pytest $(ARGS)

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

train-env: .venv/serving
	$(INSTALL) --editable '.[train]'

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'

.venv/serving: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/developing: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[train,render,paper,redis,retico]' --group dev
	touch $@
