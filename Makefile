PYTHON ?= python3
PIP_INSTALL = -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: demo test test-slow lint servers lock

demo: .venv/demo-installed
	@.venv/bin/hamkeep demo

test: lint servers
	.venv/bin/pytest -q -n auto --maxprocesses 4 --dist worksteal

test-slow: .venv/dev-installed servers
	.venv/bin/pytest -q -n auto --maxprocesses 4 --dist worksteal -m slow

lint: .venv/dev-installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

servers:
	@bash tests/support/install_servers.sh

# Needs uv.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/%-installed: pyproject.toml requirements.lock | .venv/bin/pip
	@echo "Installing hamkeep into .venv"
	@.venv/bin/python $(PIP_INSTALL) --editable ".[$*]"
	@touch $@
