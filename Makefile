# The recipes run in both sh and Windows' cmd, which takes a path with forward slashes only in double quotes.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
VENV_PYTHON := Scripts/python
PANGO = $(PY) scripts/find_pango.py
else
PYTHON ?= python3
VENV_PYTHON := bin/python
PANGO = sh scripts/install-pango.sh $(PY)
endif
PY := ".venv/$(VENV_PYTHON)"
PYTEST := -m pytest -q -n auto --maxprocesses 4 --dist loadfile
SHARED := ../shared

.PHONY: memo test lint install pango reference gallery verdicts postprocessing grading peers bench lock

memo: install
	$(PY) -m reportgen build memo.yaml --out out

test: export OMP_NUM_THREADS := 1

test: install
	$(PY) $(PYTEST)

lint: install
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(PY) -c "from importlinter.cli import lint_imports_command as run; run()" --no-cache --no-logo

install: .venv/installed pango

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 14) and 'Python 3.14 or later is needed. Name one: make PYTHON=python3.14')"
	$(PYTHON) -m venv .venv
	$(PY) -m pip install --quiet --constraint requirements.lock --editable ".[dev]"
	$(PY) -c "import pathlib; pathlib.Path('$@').touch()"

pango: .venv/installed
	@$(PANGO)

reference: install
	$(PY) -m reportgen build $(SHARED)/cfpb/memo.yaml --baseline --out out/reference
	$(PY) -m reportgen build $(SHARED)/class/reference.yaml --out out/reference/course
	pdftoppm -png -r 80 -singlefile out/reference/memo.pdf out/reference/page-one

gallery: install
	$(PY) -m benchmarks.gallery out/gallery

verdicts: peers
	$(PY) -m benchmarks.verdicts

postprocessing: install
	$(PY) -m benchmarks.postprocessing

grading: install
	$(PY) -m benchmarks.grading

peers: install
	$(PY) -m pip install --quiet --constraint requirements.lock --requirement benchmarks/requirements.txt

bench: peers
	$(PY) -m benchmarks.speed $(BENCH)

# Run in a fresh .venv after changing pyproject.toml. The +cpu mark is dropped so that any build of torch fits.
lock:
	$(PY) -m pip freeze --exclude-editable | $(PY) -c "print(open(0).read().replace('+cpu', ''), end='')" > requirements.lock
