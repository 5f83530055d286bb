PYTHON ?= python3
BIN := .venv/bin
SHARED := ../shared

.PHONY: memo test lint install pango reference gallery verdicts bench lock

memo: install
	$(BIN)/reportgen build memo.yaml --out out

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed pango

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock --editable '.[dev]'
	touch $@

pango: .venv/installed
	@sh scripts/install-pango.sh $(BIN)/python

reference: install
	$(BIN)/reportgen build $(SHARED)/cfpb/memo.yaml --baseline --out out/reference
	pdftoppm -png -r 80 -singlefile out/reference/memo.pdf out/reference/page-one

gallery: install
	$(BIN)/python -m benchmarks.gallery out/gallery

verdicts: install
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.grading

bench: install
	$(BIN)/pip install --quiet --constraint requirements.lock --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.speed $(BENCH)

# Run in a fresh .venv after changing pyproject.toml. The +cpu mark is dropped so that any build of torch fits.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
