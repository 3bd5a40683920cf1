"""A stage under real DVC: what it records, when it runs again, and that it ends with DVC."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from ruamel.yaml import YAML

from unseen.cli.init import init
from unseen.files import write_json, write_text

READ = ["seeds", "twc.models"]


@pytest.mark.parametrize(
    ("shell", "line"),
    [
        ("/bin/bash", "unseen stage notebooks/wait.ipynb"),  # Bash becomes the command.
        ("/bin/sh", "sh -c 'unseen stage notebooks/wait.ipynb; true'; true"),  # Two shells stay, and wait for it.
    ],
)
@pytest.mark.slow
def test_a_stage_ends_when_dvc_is_killed(commands, survivors, tmp_path, shell, line):
    init(tmp_path, "smoke")
    cell = nbformat.v4.new_code_cell("import time; open('started', 'w').close(); time.sleep(3600)")
    kernel = {"name": "python3", "display_name": "Python", "language": "python"}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel}), tmp_path / "notebooks/wait.ipynb"
    )
    (tmp_path / "dvc.yaml").write_text(f"stages:\n  wait:\n    cmd: {line}\n")
    with psutil.Popen(["dvc", "repro"], cwd=tmp_path, env=os.environ | {"SHELL": shell}) as dvc:
        while not (tmp_path / "started").exists():
            assert dvc.poll() is None
            time.sleep(0.02)
        family = dvc.children(recursive=True)
        dvc.kill()
    assert len(family) >= 2  # The stage and its kernel.
    assert survivors(family) == []


@pytest.fixture
def graph(commands, tmp_path):
    """A workspace with `plan`, and a stage of its own for each given piece of code."""

    def make(**codes):
        init(tmp_path, "laptop")
        shutil.rmtree(tmp_path / "notebooks")
        stages = {"plan": YAML(typ="safe").load(tmp_path / "dvc.yaml")["stages"]["plan"]}
        for name, code in codes.items():
            kernel = {"name": "python3", "display_name": "Python", "language": "python"}
            notebook = nbformat.v4.new_notebook(
                cells=[nbformat.v4.new_code_cell(code)], metadata={"kernelspec": kernel, "unseen": {"params": READ}}
            )
            write_text(tmp_path / f"notebooks/{name}.ipynb", nbformat.writes(notebook))
            stages[name] = {"cmd": f"unseen stage notebooks/{name}.ipynb", "deps": [f"artifacts/plan/{name}.json"]}
            stages[name]["outs"] = [{f"reports/notebooks/{name}.ipynb": {"cache": False, "persist": True}}]
        write_json(tmp_path / "dvc.yaml", {"stages": stages})
        return tmp_path

    return make


@pytest.fixture
def warm(warmed):
    with warmed("matplotlib.pyplot nle.nethack"):
        yield


def stale_in(folder):
    """The stages that a new report calls stale, and why."""
    subprocess.run(["unseen", "report"], cwd=folder, check=True)
    with (folder / "reports/site/downloads/stages.csv").open() as file:
        return {row["stage"]: row["state"] for row in csv.DictReader(file) if row["state"] != "current"}


def edit(folder, old, new):
    (folder / "params.yaml").write_text((folder / "params.yaml").read_text().replace(old, new, 1))


@pytest.mark.slow
def test_an_edit_of_params_during_a_stage_is_not_recorded_with_its_numbers(graph, warm, repro):
    folder = graph(
        mine="from pathlib import Path; from unseen.pipeline.workspace import Workspace; params = Path('params.yaml')\n"
        "params.write_text(params.read_text().replace('\\nseeds: [0, 1, 2, 3, 4]', '\\nseeds: [7]'))\n"
        "Path('seen').write_text(str(Workspace.open().params.seeds))"
    )
    for seeds in ((0, 1, 2, 3, 4), (7,)):
        assert repro(folder)[:2] == (0, ["plan", "mine"])
        recorded = json.loads((folder / "reports/costs/mine.json").read_text())["plan"]["params"]["seeds"]
        assert ((folder / "seen").read_text(), tuple(recorded)) == (str(seeds), seeds)

    edit(folder, "profile: laptop", "profile: smoke")
    status, _, output = repro(folder)
    assert status and "results of the laptop profile" in output and (folder / "seen").read_text() == "(7,)"


@pytest.mark.slow
def test_a_stage_runs_again_after_a_fallback_or_a_change_to_a_file_elsewhere(graph, warm, repro, tmp_path_factory):
    folder = graph(
        mine="import os; from unseen.notebook import Study\n"
        "os.path.exists('online') or Study.open().fall_back('No network.', 'mine', 'score > 0')"
    )
    (words := tmp_path_factory.mktemp("elsewhere") / "words.txt").write_text("egg 1 2\n")
    edit(folder, "hash: hash", f"hash: hash\n    mine: words:{words}")
    assert repro(folder)[:2] == (0, ["plan", "mine"])
    assert stale_in(folder) == {}
    (folder / "online").touch()
    assert repro(folder)[:2] == (0, ["plan", "mine"])
    assert repro(folder)[:2] == (0, ["plan"])
    words.write_text("egg 3 4\n")
    assert repro(folder)[:2] == (0, ["plan", "mine"])
    words.unlink()
    assert repro(folder)[0] == 0


@pytest.mark.slow
def test_two_parts_started_at_once_both_finish(graph, repro):
    folder, line = graph(one="1", two="2"), ["flock", ".", "dvc", "repro"]  # As docs/architecture.md has it.
    with subprocess.Popen([*line, "one"], cwd=folder) as one, subprocess.Popen([*line, "two"], cwd=folder) as two:
        assert (one.wait(), two.wait()) == (0, 0)
    assert repro(folder)[:2] == (0, ["plan"])


@pytest.mark.slow
def test_ctrl_c_gives_one_line(graph):
    folder = graph(mine="import time; open('started', 'w').close(); time.sleep(50)")

    def as_in_a_terminal():  # A background job ignores Ctrl-C, and so would all that it starts.
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    line = ["unseen", "stage", "notebooks/mine.ipynb"]
    with subprocess.Popen(line, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as stage:
        while not (folder / "started").exists():
            assert stage.poll() is None
            time.sleep(0.02)
        os.killpg(stage.pid, signal.SIGINT)
        assert (stage.communicate(timeout=60)[1], stage.returncode) == ("unseen: interrupted.\n", 130)


@pytest.mark.slow
def test_dvc_and_the_report_agree_after_an_upgrade_of_a_package(graph, repro, tmp_path_factory, monkeypatch):
    packages = tmp_path_factory.mktemp("packages")
    monkeypatch.setenv("PYTHONPATH", str(packages), prepend=os.pathsep)

    def install(version):
        write_text(packages / "tiny.py", "")
        write_text(packages / "tiny.dist-info/top_level.txt", "tiny")
        write_text(packages / "tiny.dist-info/METADATA", f"Name: tiny\nVersion: {version}\n")

    install(1)
    folder = graph(mine="import tiny", other="1")
    assert repro(folder)[:2] == (0, ["plan", "mine", "other"])
    install(2)
    assert stale_in(folder) == {"mine": "stale: tiny changed"}
    assert repro(folder)[:2] == (0, ["plan", "mine"])

    install(3)
    for line in (["unseen", "plan"], ["dvc", "commit", "--force", "mine"]):
        subprocess.run(line, cwd=folder, check=True)
    shutil.rmtree(folder / "artifacts")  # As in a clone.
    assert stale_in(folder) == {}
    assert "tiny,2" in (folder / "reports/site/downloads/versions.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import os; os._exit(137)", "its kernel died, perhaps for lack of memory."),
        ("from unseen.errors import CaveatError; raise CaveatError('Mend it.')", "Mend it.\n"),
    ],
)
def test_a_dead_kernel_or_an_error_to_mend_gives_one_line(graph, code, said):
    line = ["unseen", "stage", "notebooks/mine.ipynb"]
    done = subprocess.run(line, cwd=graph(mine=code), stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith(f"unseen: notebooks/mine.ipynb: {said}")


@pytest.mark.slow
def test_the_kernel_is_our_python_and_needs_no_port(graph, tmp_path_factory, monkeypatch):
    other = tmp_path_factory.mktemp("another environment")
    write_json(other / "kernels/python3/kernel.json", {"argv": ["false"], "display_name": "", "language": "python"})
    monkeypatch.setenv("JUPYTER_PATH", str(other))
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("long" * 30)))
    folder = graph(mine="import sys; print(sys.prefix, get_ipython().kernel.parent.transport)")
    done = subprocess.run(["unseen", "stage", "notebooks/mine.ipynb"], cwd=folder, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{sys.prefix} ipc\n", "")
