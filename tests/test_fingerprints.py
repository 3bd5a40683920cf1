"""What counts as code, and that the code in a key is the code that ran."""

import os
import shutil
import subprocess
import sys
from importlib import metadata

import pytest

from unseen.fingerprints import code_in, code_of
from unseen.provenance import PACKAGE

PROBE = """
from dataclasses import dataclass
from unseen.pipeline.keys import Run

@dataclass(frozen=True)
class Probe(Run):
    def write(self, out, key):
        out.write_text("old")

    def is_stored(self, out, key):
        return out.exists()
"""
START = """
from pathlib import Path
from unseen import probe
from unseen.pipeline.executor.dispatch import run_all, run_jobs

def edit(old, new):
    Path(probe.__file__).write_text(Path(probe.__file__).read_text().replace(old, new))

out = Path("out")
"""


def test_comments_docstrings_and_layout_do_not_count():
    plain = code_in(["def f():\n    return 1"])
    assert code_in(['def f():  # Why.\n    "One."\n\n    return (1)']) == plain
    assert code_in(["def f():\n    return 2"]) != plain


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        ("from unseen.config import seeds", True),
        ("def f():\n    import unseen.config.seeds", True),
        ("from unseen.config.fields import Seed", True),
        ("name = 'unseen.config.seeds:generator'", True),
        ("if TYPE_CHECKING:\n    from unseen.config import seeds", False),
        ("from unseen.pipeline.executor import settings", False),
    ],
)
def test_a_module_counts_if_it_is_imported_by_any_route(source, counts):
    assert ("unseen.config.seeds" in code_in([source]).modules) == counts


def test_a_package_counts_with_all_that_it_requires():
    packages = code_in(["from sklearn.cluster import KMeans; import json"]).packages
    assert {name: metadata.version(name) for name in ("scikit-learn", "scipy", "numpy")}.items() <= packages.items()
    assert not {"torch", "json"} & packages.keys()


def test_a_stored_run_names_the_release_of_torch_and_not_its_build():
    assert code_of("unseen.pipeline.devices").packages["torch"] == metadata.version("torch").partition("+")[0]


@pytest.fixture
def python(tmp_path):
    """Runs code in a process whose copy of the library has a run of its own, and returns its last line of error."""
    shutil.copytree(PACKAGE, tmp_path / "unseen")
    (tmp_path / "unseen/probe.py").write_text(PROBE)

    def run(code):
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", START + code], cwd=tmp_path, env=env, capture_output=True)
        return done.stderr.decode().strip().rpartition("\n")[2]

    return run


def test_after_an_edit_a_live_process_says_to_restart_though_its_result_is_stored(python):
    said = python(
        "out.touch(); edit('class Probe(Run):', 'class Probe(Run):  # Harmless.'); run_all('a', {out: probe.Probe()})\n"
        "Path('reached').touch(); edit('old', 'newer'); run_all('a', {out: probe.Probe()})"
    )
    assert "probe.py has changed since `unseen` was imported. Restart the kernel" in said
    assert python("assert Path('reached').exists()") == ""


def test_a_worker_that_meets_edited_code_stores_nothing_under_the_old_key(python, tmp_path):
    said = python("job = probe.Probe().job(out); edit('old', 'newer'); run_jobs('a', [job])")
    assert "changed after its work was planned" in said and not (tmp_path / "out").exists()
    assert python("run_all('a', {out: probe.Probe()})") == ""
    assert (tmp_path / "out").read_text() == "newer"
