PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed
LOWEST := .venv/lowest

.PHONY: demo test test-lowest bench install lock

demo: $(INSTALLED)
	$(BIN)/goalgraph run pushback

# Tests start many commands, each of which would compile our source again where Python is told to keep no bytecode.
# xdist would leave the files with the fewest tests until last, and those are the slowest.
test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m compileall -q goalgraph analysis/goalgraph_analysis
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Between them, these use every library that we depend on.
LOWEST_TESTS := tests/test_imports.py tests/plan/test_conf.py tests/runner/test_from_python.py \
	tests/agent/test_turns.py tests/agent/graph/test_pictures.py tests/agent/graph/test_similarity.py \
	tests/analysis/test_reports.py tests/analysis/test_statistics.py tests/analysis/test_tabular_exports.py \
	tests/analysis/test_log_damage.py \
	tests/models/test_connections.py tests/models/test_conversations.py tests/models/test_embedded.py \
	tests/models/test_prices.py tests/models/test_providers.py tests/results/test_export.py tests/results/test_mlflow.py \
	tests/web/test_api_bodies.py tests/web/test_api_chats.py

# Needs uv.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/python -m pytest $(LOWEST_TESTS)

# Each of our dependencies but torch is pinned to its lower bound; uv's lowest-direct would pass over a bound that
# cannot be met. All else keeps its locked version where that fits.
$(LOWEST)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet --no-compile --no-deps --constraint requirements.lock torch
	sed -nE '/^dependencies/,/^]/ { /"torch/d; s/^ *"([^>]+)>=([^,"]+).*/\1==\2/p; }' pyproject.toml > $(LOWEST)/bounds.in
	printf '%s\n' anthropic hypothesis ipykernel playwright psutil pytest >> $(LOWEST)/bounds.in
	cp requirements.lock $(LOWEST)/pins.txt
	uv pip compile --python $(LOWEST) --quiet $(LOWEST)/bounds.in --output-file $(LOWEST)/pins.txt --no-emit-package torch
	uv pip install --python $(LOWEST) --quiet --constraint $(LOWEST)/pins.txt --requirement $(LOWEST)/bounds.in --editable .
	touch $@

# About 30 minutes on two cores. Inspect AI gets an environment of its own, so that neither side's versions bend.
bench: $(INSTALLED) .venv/inspect/installed
	$(BIN)/python benchmarks/speed/side_by_side.py .venv/inspect/bin/python
	$(BIN)/python benchmarks/speed/endpoint.py .venv/inspect/bin/python
	$(BIN)/python benchmarks/speed/agent_cpu.py
	$(BIN)/python benchmarks/speed/engine.py

.venv/inspect/installed: benchmarks/speed/inspect_requirements.txt
	$(PYTHON) -m venv .venv/inspect
	.venv/inspect/bin/python -m pip install --quiet --requirement $<
	touch $@

install: $(INSTALLED)

# The lock is read as constraints, so each platform installs only what its own build of torch needs.
$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "GoalGraph needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint requirements.lock --editable ".[dev]"
	touch $@

# For maintainers; needs uv. Versions already in the lock are kept where they still fit.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
