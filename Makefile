PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
PIP := $(BIN)/python -m pip --quiet
RSA := $(BIN)/rsa-spark
OUT ?= out

.PHONY: example setup network lint test test-cluster test-full test-spark35 test-lowest test-reference test-gpu bench-gpu wheel test-wheel dist bench

example: $(READY)
	$(RSA) score examples/proteins.fasta -o $(OUT)/example --model fast --overwrite

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Install a Python from 3.11 to 3.14, and run: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) install -r requirements.lock
	$(PIP) install --no-deps -e .
	touch $@

# PyTorch, to train networks and to run their tests.
network: $(READY)
	$(PIP) install "torch==2.13.0"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# ruff sees imports, and not these attributes of a session or a frame.
	! grep -rnE '\.(sparkContext|rdd|_jsc|_jvm)\b' --include='*.py' \
		--exclude=session.py --exclude=slots.py --exclude=sharing.py rsa_spark
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest -m "not slow and not cluster"

test-cluster: dist
	$(BIN)/pytest -m "cluster and not slow"

test-full: lint network dist test-wheel test-spark35 test-lowest
	$(BIN)/pytest

SPARK35 := $(CURDIR)/build/spark35
ON_SPARK35 := PYTHONPATH=$(SPARK35) SPARK_HOME=$(SPARK35)/pyspark
test-spark35: dist
	test -d $(SPARK35) || $(PIP) install --target $(SPARK35) "pyspark==3.5.*"
	$(ON_SPARK35) $(BIN)/pytest -m "not slow" tests/jobs tests/spark tests/test_golden.py::test_jobs
	$(ON_SPARK35) $(BIN)/pytest tests/cluster/test_deployment.py tests/cluster/test_failures.py

# The quick tests, on the oldest release of each dependency that pyproject.toml allows.
LOWEST := $(CURDIR)/build/lowest
test-lowest: $(READY)
	rm -rf $(LOWEST)
	$(PYTHON) -m venv $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --no-deps \
		pyproject.toml -o $(LOWEST)/lowest.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python -c $(LOWEST)/lowest.txt -e ".[dev]"
	@# This environment has no PyTorch. With CI set, the tests that need it would fail, not skip.
	CI= $(LOWEST)/bin/pytest -m "not slow and not cluster" $(TESTS)

# The encoder beside transformers' own output. This installs PyTorch.
test-reference: $(READY)
	$(PIP) install -e ".[reference]"
	$(BIN)/pytest tests/encoder

# These two need a GPU, and no Java. GPU_PYTHON may name a Python that has the packages already.
GPU_ENV := build/gpu/bin/python
GPU_PYTHON ?= $(GPU_ENV)
test-gpu: $(filter $(GPU_ENV),$(GPU_PYTHON))
	RSA_SPARK_TEST_GPU=1 $(GPU_PYTHON) -m pytest --confcutdir=tests/gpu tests/gpu -k cuda

bench-gpu: $(filter $(GPU_ENV),$(GPU_PYTHON))
	OMP_NUM_THREADS=1 $(GPU_PYTHON) -m benchmarks.gpu

$(GPU_ENV):
	$(PYTHON) -m venv build/gpu
	$@ -m pip --quiet install -e ".[gpu,reference]" pytest || { rm -r build/gpu; exit 1; }

wheel: $(READY)
	rm -f dist/*.whl
	$(PIP) wheel --no-deps -w dist .

test-wheel: wheel
	PYTHON=$(PYTHON) sh tests/check_install.sh $(CURDIR)/dist/*.whl

# All that executors need besides Python and Spark itself. Build it on their platform.
# EXTRAS=cloud adds what gs:// and abfss:// need.
MINOR := -c 'import sys; print(sys.version_info[:2])'
dist: wheel
	@test "$$($(PYTHON) $(MINOR))" = "$$($(BIN)/python $(MINOR))" || test "$(origin PYTHON)" = file \
		|| { echo ".venv has another Python than $(PYTHON). Remove it first: rm -r .venv"; exit 2; }
	rm -rf build/env
	$(BIN)/python -c 'import sys, tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
		extras = [name for extra in sys.argv[1:] for name in project["optional-dependencies"][extra]]; \
		print(*project["dependencies"], *extras, sep="\n")' $(EXTRAS) \
		| grep -v '^pyspark' > dist/requirements.txt
	$(PIP) install --target build/env -c requirements.lock -r dist/requirements.txt
	$(PIP) install --target build/env --no-deps dist/*.whl 2> /dev/null
	tar -C build/env -cf - . | gzip -1 > dist/rsa-spark-env.tar.gz

# All of them, unless BENCH names some of those in benchmarks/__main__.py.
TORCH := build/torch/bin/python
bench: data $(TORCH)
	DATA=$(DATA) TORCH_PYTHON=$(TORCH) $(BIN)/python -m benchmarks $(BENCH)

$(TORCH):
	$(PYTHON) -m venv build/torch
	$@ -m pip --quiet install torch transformers || { rm -r build/torch; exit 1; }

include conf/models.mk conf/papers.mk
