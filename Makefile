# Every target sets up the environment that it needs, from the versions in constraints.txt.

PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
RUN := .venv
DEV := .venv-dev
LOWEST := .venv-lowest
TABLES = $(if $(DATA),--data "$(DATA)")

# Two workers, which take whole files, so that a file's fixtures are built once. For none: ARGS="-n 0"
# The tests' tables are small, and more BLAS threads would only spin against their servers.
# They start hundreds of processes, and without cached bytecode each would compile the service again.
PYTEST = OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(1)/bin/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: run test quick lowest lint openapi paper bench soak constraints

# The service, on 127.0.0.1:8000. For another port: make run ARGS="--port 9000"
run: $(RUN)/installed
	exec $(RUN)/bin/qgp serve $(ARGS)

# Tests that need PostgreSQL or a browser are skipped, and listed, on a machine without them.
test: $(DEV)/installed
	$(call PYTEST,$(DEV)) $(ARGS)

# All but the tests that are marked slow, in about a minute.
quick: $(DEV)/installed
	$(call PYTEST,$(DEV)) -m "not slow" $(ARGS)

# The tests, on the oldest version of each library that pyproject.toml allows. Needs uv.
# Old libraries warn of each other's deprecations, so those warnings are no errors here.
# An old pydantic also leaves a description out of the specification.
lowest:
	uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	uv pip compile pyproject.toml --extra sklearn --resolution lowest-direct --python $(LOWEST) \
		--quiet --output-file $(LOWEST)/constraints.txt
	uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/constraints.txt --editable ".[dev]"
	$(call PYTEST,$(LOWEST)) -W ignore::DeprecationWarning -k "not stored_specification" $(ARGS)

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

openapi: $(RUN)/installed
	$(RUN)/bin/python -m qgp.api > openapi/openapi.json

paper: MODULE := paper
bench: MODULE := accuracy.bench
soak: MODULE := service.soak
paper bench soak: $(DEV)/installed
	$(DEV)/bin/python -m benchmarks.$(MODULE) $(TABLES) $(ARGS)

# Resolved for the oldest Python that qgp supports; the same versions serve the newer ones. Needs uv.
constraints:
	uv pip compile pyproject.toml --all-extras --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file constraints.txt $(ARGS)

$(DEV)/installed: EXTRAS := [dev]
$(RUN)/installed $(DEV)/installed: pyproject.toml constraints.txt
	$(if $(PYTHON),,$(error Python 3.11 or newer is needed; name it with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --constraint constraints.txt --editable ".$(EXTRAS)"
	touch $@
