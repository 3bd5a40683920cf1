"""What a notebook's plan covers."""

import dataclasses
import shutil
import subprocess
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from unseen import fingerprints
from unseen.config.loading import replace_settings
from unseen.errors import UnseenError
from unseen.files import write_text
from unseen.pipeline.graph import Graph
from unseen.pipeline.notebooks import read_notebook
from unseen.pipeline.plans import plan_of
from unseen.pipeline.workspace import Workspace


def planned(params, keys=None):
    notebook = new_notebook(cells=[new_code_cell("1")], metadata={} if keys is None else {"unseen": {"params": keys}})
    return plan_of(Workspace(Path(), params), Path("mine.ipynb"), notebook)


@pytest.fixture
def edit(monkeypatch):
    """Makes the modules that start with any of these names look edited."""
    read = fingerprints._read_module

    def edited(*starts):
        def read_edited(name):
            parsed = read(name)
            return parsed._replace(digest="edited") if parsed and name.startswith(starts) else parsed

        monkeypatch.setattr(fingerprints, "_read_module", read_edited)

    return edited


@pytest.mark.parametrize("keys", [None, ["seeds"]])
@pytest.mark.parametrize(
    ("key", "value", "counts"),
    [
        ("seeds", [7], True),
        ("compute.precision", "bfloat16", True),
        ("compute.device", "auto", True),
        ("compute.loaders", 3, False),
        ("workers", 5, False),
    ],
)
def test_it_covers_the_device_and_precision_but_not_where_work_runs(smoke, keys, key, value, counts):
    assert (planned(replace_settings(smoke, **{key: value}), keys) != planned(smoke, keys)) == counts


def test_only_a_setting_that_may_be_a_path_depends_on_the_file_of_that_name(root, smoke, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(root / "custom", "custom")
    paths = {"headline.dataset": "rooms", "twc.models.mine": "bert", "jericho.games": ["story"]}
    params = replace_settings(smoke, **paths)
    before = planned(params)["files"]
    for name in ("rooms", "bert", "story", "test", "validation", "smoke", "transformer", smoke.jericho.words[0]):
        write_text(tmp_path / name / "file", "")
    assert planned(params)["files"].keys() - before.keys() == {"rooms", "bert", "story"}


def test_a_listed_property_counts_with_the_code_of_its_settings_classes(smoke, edit):
    @dataclasses.dataclass
    class WithProperty:
        compute = smoke.compute
        agents = property(lambda self: {"ours": smoke.twc.agent})

    before = planned(WithProperty(), ["agents"])
    assert before["params"]["agents"]["ours"]["width"] == smoke.twc.agent.width
    edit(type(smoke.twc.agent).__module__)
    assert planned(WithProperty(), ["agents"])["code"] != before["code"]
    with pytest.raises(UnseenError, match=r"params that do not exist: agents\.theirs"):
        planned(WithProperty(), ["agents.theirs"])


def test_a_section_whose_class_joins_the_extras_does_not_bring_in_the_other_study(smoke, edit):
    assert type(smoke.headline).__module__ == "unseen.params"
    before = planned(smoke, ["headline"])
    edit("unseen.params", "unseen.text")
    assert planned(smoke, ["headline"]) == before


def test_an_edit_to_the_executor_the_commands_or_the_report_makes_no_stage_stale(root, smoke, edit):
    def plans():
        return [plan_of(Workspace(root, smoke), path, read_notebook(path)) for path in sources]

    sources = Graph(root).notebooks.values()
    before = plans()
    edit("unseen.pipeline.executor", "unseen.cli", "unseen.report")
    assert plans() == before
    edit("unseen.notebook")
    assert all(new != old for new, old in zip(plans(), before, strict=True))


@pytest.mark.slow
def test_a_dry_run_lists_the_stages_in_a_fresh_clone(root, tmp_path, commands):
    tracked = subprocess.run(["git", "ls-files"], cwd=root, capture_output=True, text=True).stdout.splitlines()
    if not tracked:
        pytest.skip("needs a git checkout")
    for name in tracked:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / name, tmp_path / name)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    done = subprocess.run(["dvc", "repro", "--dry"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    without_outputs = ("collect", "train", "twc_games", "jericho_train")
    assert all(f"Running stage '{stage}'" in done.stdout for stage in without_outputs)
