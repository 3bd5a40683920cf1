import subprocess
import sys

import pytest

from unseen.cli.init import init
from unseen.files import write_json, write_text
from unseen.pipeline import costs
from unseen.pipeline.costs import Meter, read_cost, results_key, write_cost
from unseen.pipeline.graph import Graph
from unseen.pipeline.workspace import Workspace
from unseen.report.provenance import Origins

PLAN = {"params": {"seeds": [0]}, "code": "a", "packages": {}}
REPLOTTED = PLAN | {"code": "b"}


def test_the_meter_counts_the_memory_of_children():
    hold = "import sys; held = b'x' * 300_000_000; print(flush=True); sys.stdin.read()"
    with Meter() as alone:
        pass
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        with Meter() as both:
            pass
    assert 280e6 < both.peak - alone.peak < 400e6


def test_the_report_sums_the_times_and_takes_the_largest_memory(smoke, tmp_path):
    init(tmp_path, "smoke")
    workspace, meter = Workspace(tmp_path, smoke), Meter()
    for name, meter.seconds, meter.peak in (("01_collect", 100, 2e9), ("02_train", 25, 1e9)):
        write_cost(workspace, tmp_path / f"notebooks/in_context/{name}.ipynb", meter, False, PLAN, name)
    table, sentence = Origins(workspace, Graph(tmp_path)).costs()
    assert sentence.startswith("2 of the") and sentence.endswith("they took 2 min 5 s, and at most 2.0 GB.")
    assert table.set_index("stage").loc[["collect", "evaluate"], "time"].tolist() == ["1 min 40 s", "not recorded"]


@pytest.fixture
def stage(smoke, tmp_path):
    """A workspace, and the notebook of a stage in `foreach` that writes a table, a run and a figure."""
    outs = ["reports/${key}.csv", {"artifacts/${key}": {"persist": True}}, "reports/${key}.png"]
    do = {"cmd": "unseen stage notebooks/${item.notebook}.ipynb", "outs": outs}
    write_json(tmp_path / "dvc.yaml", {"stages": {"each": {"foreach": {"one": {"notebook": "mine"}}, "do": do}}})
    for name in ("reports/one.csv", "artifacts/one/seed-0/result.json", "reports/one.png"):
        write_text(tmp_path / name, "1")
    return Workspace(tmp_path, smoke), tmp_path / "notebooks/mine.ipynb"


def record(stage, seconds, reused, plan):
    meter = Meter()
    meter.seconds, meter.peak = seconds, 10 * seconds
    write_cost(*stage, meter, reused, plan, results_key(*stage))
    return read_cost(*stage)


@pytest.mark.parametrize("reused", [False, True])
def test_a_run_that_repeats_the_recorded_one_changes_nothing(stage, monkeypatch, reused):
    first = record(stage, 600, False, PLAN)
    for name in ("machine", "commit"):
        monkeypatch.setattr(costs, name, lambda: "another")
    assert record(stage, 700, reused, PLAN) == first


@pytest.mark.parametrize(
    ("changed", "reused", "plan", "expected"),
    [
        ("reports/one.png", True, REPLOTTED, (600, 6000, False)),
        ("reports/one.png", False, REPLOTTED, (5, 50, False)),
        ("reports/one.csv", True, REPLOTTED, (5, 50, True)),
        ("artifacts/one/seed-1/result.json", True, REPLOTTED, (5, 50, True)),
        ("reports/one.csv", False, PLAN, (5, 50, False)),
    ],
)
def test_the_time_of_a_full_run_stays_while_its_results_do(stage, tmp_path, changed, reused, plan, expected):
    record(stage, 600, False, PLAN)
    write_text(tmp_path / changed, "2")
    found = record(stage, 5, reused, plan)
    assert ((found["seconds"], found["peak_bytes"], found["reused"]), found["plan"]) == (expected, plan)


def test_a_full_run_replaces_the_time_of_one_that_found_work_done(stage):
    record(stage, 5, True, PLAN)
    assert record(stage, 600, False, PLAN)["seconds"] == 600


def test_results_that_are_found_done_keep_the_commit_that_computed_them(stage, monkeypatch):
    for name, reused, plan in (("first", False, PLAN), ("second", True, REPLOTTED)):
        monkeypatch.setattr(costs, "commit", lambda name=name: name)
        assert record(stage, 5, reused, plan)["commit"] == "first"
