import shutil

import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from unseen.errors import UnseenError
from unseen.files import write_json, write_text
from unseen.pipeline.graph import Graph


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    """Three stages in a row, which DVC has recorded."""
    files = ["code", "data/game", "artifacts/first/run", "reports/second.csv", "reports/third.png"]
    deps = {"first": ["code", "data"], "second": ["artifacts/first"], "third": ["reports/second.csv"]}
    outs = ["artifacts/first", *({name: {"cache": False}} for name in files[3:])]
    stages = {
        name: {"cmd": f"unseen stage notebooks/{name}.ipynb", "deps": deps[name], "outs": [out]}
        for name, out in zip(deps, outs, strict=True)
    }
    write_json(tmp_path / "dvc.yaml", {"stages": stages})
    for name in files:
        write_text(tmp_path / name, "1")
    monkeypatch.chdir(tmp_path)
    with Repo.init(no_scm=True) as repo:
        repo.commit(force=True)
    return tmp_path


def test_a_change_makes_its_stage_and_all_later_ones_stale(recorded):
    assert Graph(recorded).stale() == {}
    write_text(recorded / "reports/third.png", "22")
    assert Graph(recorded).stale() == {"third": ["reports/third.png"]}
    write_text(recorded / "code", "22")
    assert Graph(recorded).stale() == {
        "first": ["code"],
        "second": ["what the stage first depends on"],
        "third": ["reports/third.png"],
    }


@pytest.mark.parametrize("remade", [False, True])
def test_a_clone_without_data_is_stale_only_where_an_input_was_made_again(recorded, remade):
    if remade:
        write_text(recorded / "artifacts/first/run", "22")
        with Repo() as repo:
            repo.commit("first", force=True)
    for name in ("artifacts", "data", ".dvc/cache"):
        shutil.rmtree(recorded / name)
    write_text(recorded / "data/.gitignore", "*")
    assert list(Graph(recorded).stale()) == ["second", "third"] * remade


def test_a_stage_that_has_never_run_makes_no_later_one_stale(recorded):
    lock = YAML().load(recorded / "dvc.lock")
    del lock["stages"]["second"]
    YAML().dump(lock, recorded / "dvc.lock")
    assert list(Graph(recorded).stale()) == ["second"]


@pytest.mark.parametrize("name", ["dvc.yaml", "dvc.lock"])
def test_a_damaged_file_of_dvc_is_named(recorded, name):
    write_text(recorded / name, "<<<<<<< HEAD\n[")
    with pytest.raises(UnseenError, match=name):
        Graph(recorded)
