"""A user's class counts with the data files that it reads, however it names them."""

import functools
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from unseen.config.custom import digest, load_class
from unseen.files import write_text
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job

SOURCE = "custom/mine.py:Mine"


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_text(tmp_path / "study/params.yaml", "")
    monkeypatch.chdir(tmp_path / "study")


def define(expression):
    head = "import json, numpy\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"
    write_text(Path("custom/mine.py"), f"{head}class Mine:\n    def act(self): return {expression}\n")


def act():
    return load_class(SOURCE, "act")().act()


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("json.loads(Path(__file__).with_suffix('.json').read_text())", "custom/mine.json"),
        ("numpy.loadtxt(HERE / 'weights' / f'{3 + 4}.txt')", "custom/weights/7.txt"),
        ("json.load(open('data/action.json'))", "data/action.json"),
        ("int(next(HERE.resolve().parents[1].glob('*.txt')).read_text())", "../elsewhere.txt"),
        ("__import__('my_reader').ACTION", "custom/action.txt"),
    ],
)
def test_a_file_that_it_read_counts_by_its_content(expression, name):
    write_text(Path("custom/my_reader.py"), "ACTION = int(open('custom/action.txt').read())")
    define(expression)
    write_text(Path(name), "1")
    first = digest(SOURCE)
    assert (act(), digest(SOURCE)) == (1, first)  # So the run that finds the file keeps its key.
    write_text(Path(name), "2")
    second = digest(SOURCE)
    assert second != first and (act(), digest(SOURCE)) == (2, second)
    write_text(Path(name), "1")
    assert digest(SOURCE) == first


@pytest.mark.slow
@pytest.mark.parametrize("in_a_workspace", [True, False])
def test_what_a_worker_read_counts_in_the_process_that_plans(in_a_workspace):
    if not in_a_workspace:
        Path("params.yaml").unlink()
    define("(HERE / 'action').read_text()")
    write_text(Path("custom/action"), "1")
    first, code = digest(SOURCE), f"__import__('unseen.config.custom').config.custom.load_class('{SOURCE}', 'act')"
    run_jobs("play", [Job(functools.partial(eval, f"{code}().act()"))], Executor(2))
    Path("custom/action").unlink()
    assert digest(SOURCE) != first


def test_a_clone_knows_what_was_read(tmp_path, monkeypatch):
    define("(HERE / 'action').read_text()")
    write_text(Path("custom/action"), "1")
    act()
    first = digest(SOURCE)
    monkeypatch.chdir(shutil.copytree(tmp_path / "study", tmp_path / "clone"))
    assert digest(SOURCE) == first
    write_text(Path("custom/action"), "2")
    assert digest(SOURCE) != first


def test_a_file_that_it_writes_or_only_mentions_does_not_count():
    define("'notes.txt', (log := HERE / 'log.txt').write_text(log.read_text() + 'acted')")
    for name in ("notes.txt", "log.txt"):
        write_text(Path("custom", name), "")
    first = digest(SOURCE)
    act()
    write_text(Path("custom/notes.txt"), "edited")
    assert (Path("custom/log.txt").read_text(), digest(SOURCE)) == ("acted", first)


@pytest.mark.parametrize("name", ["mine.safetensors", "named.safetensors", "model/model.safetensors"])
def test_weights_that_compiled_code_reads_count_by_their_name(name):
    define("HERE / 'model', 'custom/named.safetensors'")
    Path("custom/model").mkdir()
    keys = set()
    for value in (1, 2):
        save_file({"weight": np.full(1, value)}, Path("custom", name))
        keys.add(digest(SOURCE))
    assert len(keys) == 2
