PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

PIP = .venv/bin/python -m pip --disable-pip-version-check
TORCH = $(shell grep '^torch==' requirements.lock)
# Which build of torch: cpu, cuda (PyPI's), or another of PyTorch's own, such as cu126. Empty chooses by the machine.
TORCH_BUILD ?=
PROJECT = --constraint requirements.lock --editable ".[dev]"

.PHONY: study check test lint mypy pytest setup platform lab checkpoints lock

study: setup  ## Run the headline experiment, and build the report.
	.venv/bin/dvc repro headline
	.venv/bin/dvc repro --single-item closing report
	@echo "Open $(CURDIR)/reports/site/index.html"

check: lint  ## Lint, check types, and run the quick tests.
	$(MAKE) --no-print-directory --jobs 2 --old-file setup mypy pytest ONLY="not slow and not graph"

test: lint  ## The same with every test, the smoke graph among them.
	$(MAKE) --no-print-directory --jobs 2 --old-file setup mypy pytest

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .

mypy: setup
	.venv/bin/mypy

# glibc keeps the memory that is freed, since taking it from the system again is slow in a virtual machine.
pytest: export MALLOC_TRIM_THRESHOLD_ = 268435456
pytest: export MALLOC_MMAP_THRESHOLD_ = 33554432
pytest: setup
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "$(ONLY)"

lab: setup  ## Open the notebooks.
	.venv/bin/jupyter lab --LabApp.default_url=/lab/tree/notebooks/00_start_here.ipynb

setup: .venv/installed .venv/wordnet .venv/procgen  ## Install everything into .venv.
ifeq ($(TORCH_BUILD),cuda)
	$(PIP) install --constraint requirements.lock $(subst ==,===,$(TORCH))
else ifneq ($(TORCH_BUILD),)
	$(PIP) install --extra-index-url https://download.pytorch.org/whl/$(TORCH_BUILD) $(TORCH)+$(TORCH_BUILD)
endif

# Before anything is downloaded, say what this machine lacks.
platform:
	@test "$$(uname -sm)" = "Linux x86_64" || { echo "unseen needs Linux on x86-64, and this is $$(uname -sm), for which \
	Procgen, NetHack or TextWorld has no build. Use a virtual machine or a container of that kind, or WSL on Windows."; exit 1; }
	@test -x .venv/bin/python || $(PYTHON) -c "import sys, ensurepip; sys.exit(not 11 <= sys.version_info[1] <= 13)" 2>/dev/null \
		|| { echo "unseen needs Python 3.11, 3.12 or 3.13, with venv, which $(PYTHON) is not. Name one: make PYTHON=python3.12"; exit 1; }
	@test -f .venv/installed || command -v cc >/dev/null \
		|| { echo "Jericho is built from source, and needs a C compiler. On Debian or Ubuntu: apt install build-essential"; exit 1; }

# PyPI's Linux build of torch brings 3 GB of CUDA. Without a GPU or Slurm, take a local wheel or PyTorch's CPU build
# first; if neither can be had, PyPI's is installed with the rest. uv is much faster than pip, but knows no pip mirror.
# Where Python may not keep bytecode, it is compiled here, or every stage would take seconds longer to import torch.
.venv/installed: pyproject.toml requirements.lock | platform
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	test "$(TORCH_BUILD)" = cuda || { test -z "$(TORCH_BUILD)" && { command -v nvidia-smi || command -v sbatch; }; } \
		|| $(PIP) install --quiet --no-deps --no-compile --no-index $(TORCH) 2>/dev/null \
		|| $(PIP) install --quiet --no-deps --no-compile --index-url https://download.pytorch.org/whl/cpu $(TORCH) \
		|| true
	$(PIP) install --quiet --constraint requirements.lock uv
	.venv/bin/uv pip install --python .venv/bin/python $(PROJECT) || $(PIP) install $(PROJECT)
	test -z "$$PYTHONDONTWRITEBYTECODE" || .venv/bin/python -m compileall -qq -j 0 lib .venv/lib || true
	touch $@

# Unpack the first of the Debian packages $(1) that exists, without root, and copy its folder $(2) to $(3).
APT = apt-get -qq -o Dir::State::Lists="$$PWD" -o Dir::Cache="$$PWD" -o Debug::NoLocking=1 -o APT::Sandbox::User=$$(id -un)
DEBIAN = (cd "$$(mktemp -d)" && trap 'rm -r "$$PWD"' EXIT && mkdir partial && $(APT) update \
	&& for name in $(1); do $(APT) download $$name && break; done && dpkg -x *.deb . && cp -rT $(2) "$(CURDIR)/$(3)")

# WordNet: the system's, or Debian's, or NLTK's copy. Only the text games need it.
.venv/wordnet: | .venv/installed
	test -f /usr/share/wordnet/data.noun \
		|| $(call DEBIAN,wordnet-base,usr/share/wordnet,.venv/share/wordnet) \
		|| .venv/bin/python -c "import nltk, sys; sys.exit(not nltk.download('wordnet', '.venv/nltk_data'))" \
		|| echo "WordNet could not be had. 'unseen doctor' says how to get it."
	touch $@

# Procgen's library needs glib: the system's, or Debian's. Without either, the rest of the study runs.
.venv/procgen: | .venv/installed
	.venv/bin/python -c "import ctypes; ctypes.CDLL('libgthread-2.0.so.0')" 2>/dev/null \
		|| $(call DEBIAN,libglib2.0-0t64 libglib2.0-0,usr/lib/x86_64-linux-gnu,.venv/share/glib) || true
	.venv/bin/unseen data procgen && touch $@ || echo "The Procgen part will read 'not run'."

checkpoints: setup  ## Replace the shipped checkpoints with those trained here.
	.venv/bin/python -c "from unseen.registry import ship; ship()"

lock:  ## Pin the versions that are now in .venv.
	{ head -n 1 requirements.lock; $(PIP) freeze --all --exclude-editable --exclude pip | sed 's/+cpu//'; } > .venv/lock
	mv .venv/lock requirements.lock
