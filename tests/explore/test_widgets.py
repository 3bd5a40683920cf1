"""The first notebook and the two about MiniHack run top to bottom, and then their widgets are used."""

import os

import nbformat
import pytest

from unseen.cli.init import init
from unseen.explore.dungeon import Recorder, Viewer
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.minihack.task import MiniHackTask
from unseen.registry import SHIPPED_FOLDER


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    init(folder := tmp_path_factory.mktemp("explore"), "smoke")

    def run(name):
        """The notebook's names, with its last value as `shown`. It runs in its own folder, as in JupyterLab."""
        path, names = folder / "notebooks" / f"{name}.ipynb", {}
        *cells, last = (cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        os.chdir(path.parent)
        *lines, shown = last.splitlines()
        exec("\n".join([*cells, *lines, shown if shown.startswith(" ") else f"shown = {shown}"]), names)
        return names

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield run


@pytest.mark.slow
def test_the_first_notebook_measures_the_shipped_model_and_says_what_a_new_workspace_must_run(run, capsys):
    names = run("00_start_here")
    assert names["success"]["the model above"].tolist() == pytest.approx([0, 1], abs=0.1)
    assert "Run `dvc repro headline`" in names["figure"]("headline", "headline").data
    assert "Run `dvc repro report`" in capsys.readouterr().out


@pytest.mark.slow
def test_the_viewer_replays_for_each_choice_and_draws_each_step(run):
    viewer = run("explore/01_watch")["shown"]
    viewer.task.value, viewer.shots.value = "custom/zigzag.des", 2
    watched, first = viewer.watched, viewer.picture.value
    assert watched.heat.shape == (viewer.step.max, 2, sum(len(each.places) - 1 for each in watched.shown))
    assert len(watched.shown) == 2 and 0 < watched.heat.sum(axis=2).max() < 1.001
    viewer.step.value = viewer.step.max
    assert viewer.picture.value != first
    viewer.shots.value = 0
    assert (viewer.watched.shown, viewer.step.value) == ([], 0)


def test_the_hand_designed_model_shows_its_attention_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    watched = Viewer(SHIPPED_FOLDER / "unseen", ["MiniHack-MazeWalk-9x9-v0"], 0.0).watched
    assert watched.played.success and watched.heat.shape == (len(watched.played), 4, len(watched.shown[0]))


def test_the_model_is_shown_the_moves_that_were_clicked(run):
    recorder = run("explore/02_demonstrate")["shown"]
    (route,) = demonstrations_for(MiniHackTask(recorder.task.value), [1_000_000], 1, 0.0, 0)[1_000_000]
    recorder.moves[0].click()
    recorder.again.click()
    for action in route.steps["action"]:
        assert recorder.watched is None
        recorder.moves[action].click()
    assert recorder.watched.shown[0].places[:-1].tolist() == route.steps["status"][:, :2].tolist()
    assert all(button.disabled for button in recorder.moves)


def test_the_goal_is_that_of_the_task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorder = Recorder(SHIPPED_FOLDER / "transformer", ["MiniHack-MazeWalk-9x9-v0", "MiniHack-Memento-F2-v0"], 0.0)
    assert "stairs" in recorder.note.value
    recorder.task.index = 1
    assert "grid bug" in recorder.note.value and "stairs" not in recorder.note.value
