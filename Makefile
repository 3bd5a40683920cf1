PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

PIP = .venv/bin/python -m pip --disable-pip-version-check
TORCH = $(shell grep '^torch==' requirements.lock)
PROJECT = --constraint requirements.lock --editable ".[dev]"

.PHONY: study test setup lab lock

study: setup  ## Run the headline experiment, and build the report.
	.venv/bin/dvc repro headline
	.venv/bin/dvc repro --single-item report
	@echo "Open $(CURDIR)/reports/site/index.html"

test: setup  ## Lint, check types, and run the tests, the smoke graph among them.
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lab: setup  ## Open the notebooks.
	.venv/bin/jupyter lab

setup: .venv/installed .venv/wordnet  ## Install everything into .venv.

# PyPI's Linux build of torch brings 3 GB of CUDA. Without a GPU, take a local wheel or PyTorch's CPU build
# first; if neither can be had, PyPI's is installed with the rest. uv is much faster than pip, but knows no pip mirror.
.venv/installed: pyproject.toml requirements.lock
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	command -v nvidia-smi >/dev/null \
		|| $(PIP) install --quiet --no-deps --no-compile --no-index $(TORCH) 2>/dev/null \
		|| $(PIP) install --quiet --no-deps --no-compile --index-url https://download.pytorch.org/whl/cpu $(TORCH) \
		|| true
	$(PIP) install --quiet --constraint requirements.lock uv
	.venv/bin/uv pip install --python .venv/bin/python --compile-bytecode $(PROJECT) || $(PIP) install $(PROJECT)
	touch $@

# WordNet: the system's, or Debian's package unpacked without root, or NLTK's copy. Only the text games need it.
APT = apt-get -qq -o Dir::State::Lists="$$PWD" -o Dir::Cache="$$PWD" -o Debug::NoLocking=1 -o APT::Sandbox::User=$$(id -un)
.venv/wordnet: | .venv/installed
	test -f /usr/share/wordnet/data.noun \
		|| (cd "$$(mktemp -d)" && trap 'rm -r "$$PWD"' EXIT && mkdir partial && $(APT) update && $(APT) download wordnet-base \
			&& dpkg -x wordnet-base*.deb . && cp -r usr/share/wordnet "$(CURDIR)/.venv/share/") \
		|| .venv/bin/python -c "import nltk, sys; sys.exit(not nltk.download('wordnet', '.venv/nltk_data'))" \
		|| echo "WordNet could not be had. 'unseen doctor' says how to get it."
	touch $@

lock:  ## Pin the versions that are now in .venv.
	{ head -n 1 requirements.lock; $(PIP) freeze --all --exclude-editable --exclude pip | sed 's/+cpu//'; } > .venv/lock
	mv .venv/lock requirements.lock
