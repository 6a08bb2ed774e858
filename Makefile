# Needs only Python and make. The first target run creates .venv from uv.lock, with PYTHON if that
# is from 3.11 to 3.13, and otherwise with one that uv finds or fetches.
PYTHON ?= python3
JOBS ?= 2
BIN := .venv/bin
UV := .tools/bin/uv
WITH_PYTHON := PATH="$(CURDIR)/.tools/bin:$$PATH" $(UV)
READY := .venv/.synced
# Otherwise glibc hands TensorFlow's buffers back to the system, and faults them in again.
export MALLOC_TOP_PAD_ ?= 268435456
export MALLOC_MMAP_THRESHOLD_ ?= 33554432

.PHONY: book test lint unit nbval notebooks sync

# Run every chapter and render the site. For example: make book ARGS="--profile paper"
book: $(READY)
	$(BIN)/diseasecourse book --jobs $(JOBS) $(ARGS)

test: lint unit nbval

lint: $(READY)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

unit: $(READY)
	$(BIN)/pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder

nbval: $(READY)
	DISEASECOURSE_OFFLINE=1 $(BIN)/python -m diseasecourse.book check --jobs $(JOBS) $(CHAPTERS)

# Rerun the committed notebooks in the paper profile: all, or CHAPTERS="one another".
notebooks: $(READY)
	$(BIN)/python -m diseasecourse.book refresh --jobs $(JOBS) $(CHAPTERS)

# Copy edits of the prose into the committed notebooks, keeping their outputs.
sync: $(READY)
	$(BIN)/python -m diseasecourse.book sync $(CHAPTERS)

$(READY): pyproject.toml uv.lock | $(UV)
	@$(WITH_PYTHON) python find -qq >/dev/null || $(UV) python install -qq --no-bin --system-certs 3.13 \
		|| { echo "Python 3.11 to 3.13 is needed, and none could be found or fetched. Install one." >&2; exit 1; }
	$(WITH_PYTHON) sync --frozen --inexact --compile-bytecode --system-certs
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	echo '*' > .tools/.gitignore
	.tools/bin/python -m pip install --quiet --disable-pip-version-check "uv>=0.14,<0.15"
