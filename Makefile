PYTHON ?= python3
# DVC runs each stage with the `python` on PATH.
IN_VENV = PATH="$(CURDIR)/.venv/bin:$$PATH"
INSTALL = .venv/bin/python -m pip install --quiet --disable-pip-version-check

.PHONY: repro test test-slow lint bench portability pins

repro: .venv/has-pipeline
	$(IN_VENV) dvc repro
	@cat metrics/scores.json

test: .venv/has-test
	$(IN_VENV) pytest -n 2 --dist worksteal

test-slow: .venv/has-test
	$(IN_VENV) pytest -m slow -n 2 --dist worksteal

lint: .venv/has-test
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(IN_VENV) mypy

bench: .venv/has-bench
	$(IN_VENV) env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python -m benchmarks $(ONLY)

portability: .venv/has-pipeline
	tests/portability.sh

# Needs uv.
pins:
	uv pip compile --universal --python-version 3.11 --no-header --no-annotate -q \
		pyproject.toml -o requirements.txt
	uv pip compile --universal --python-version 3.11 --no-header --no-annotate -q \
		pyproject.toml --extra test -c requirements.txt | grep -vxFf requirements.txt \
		> requirements-test.txt

.venv/has-pipeline: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed; name one, as in: make PYTHON=python3.12 repro")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	$(INSTALL) -r requirements.txt -e .
	@touch $@

.venv/has-test: .venv/has-pipeline requirements-test.txt
	$(INSTALL) -r requirements-test.txt
	@touch $@

.venv/has-bench: .venv/has-pipeline
	$(INSTALL) -c requirements.txt -e '.[bench]'
	@touch $@
