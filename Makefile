PYTHON ?= python3
BIN := .venv/bin

# Modules are compiled once, on first use: compiling all that pip installs takes a minute.
INSTALL := install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bundle format bench screenshot system

demo: .venv/.lab ## Open JupyterLab on the first notebook
	$(BIN)/jupyter lab $(if $(filter 0,$(shell id -u)),--allow-root) $(LAB_FLAGS) notebooks/first_flow.ipynb

test: $(BIN)/pip ## Install what is missing, and run every check
	$(MAKE) --jobs 3 --no-print-directory lint .venv/dbt/.installed
	$(BIN)/pytest tests --numprocesses 2 --dist loadgroup --no-loadscope-reorder
	history=$$(mktemp -d) && trap 'rm -r "$$history"' EXIT && CTEFLOW_HISTORY=$$history/history.sqlite \
		binder/start $(BIN)/pytest notebooks --nbval --nbval-current-env --nbval-sanitize-with notebooks/sanitize.cfg

lint: system .venv/.dev js/node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	cd js && npm run --silent check

bundle: js/node_modules/.installed ## Rebuild the designer's committed bundle from js/src
	cd js && npm run --silent build

format: .venv/.dev js/node_modules/.installed
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	cd js && npm run --silent format

bench: system .venv/.bench
	$(BIN)/python -m benchmarks.speed $(TRACKS)
	$(BIN)/python -m benchmarks.writes
	$(BIN)/python -m benchmarks.runs
	$(BIN)/python -m benchmarks.entities
	$(BIN)/python -m benchmarks.spark
	$(BIN)/python -m benchmarks.designer

screenshot: system .venv/.dev ## Retake the pictures in docs/
	$(BIN)/python -m scripts.screenshots

system:
	scripts/system-packages.sh

$(BIN)/pip:
	scripts/make-venv.sh $(PYTHON)

.venv/.lab .venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(INSTALL) --editable ".[$*]"
	touch $@

# dbt's pins are kept apart from ours.
.venv/dbt/.installed: tests/exports/requirements.txt | $(BIN)/pip
	$(BIN)/python -m venv .venv/dbt
	.venv/dbt/bin/pip $(INSTALL) --requirement $<
	touch $@

js/node_modules/.installed: js/package-lock.json | system
	cd js && npm ci --no-audit --no-fund
	touch $@
