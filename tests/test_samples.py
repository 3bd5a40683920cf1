"""What users have stored must open in every later release. So tests/samples is only ever added to."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from unseen.analysis.tables import read_table
from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset
from unseen.in_context.demonstrations import relive
from unseen.in_context.episodes import digits
from unseen.in_context.evaluation import read_demonstrations, read_scores
from unseen.in_context.minihack.survey import read_survey
from unseen.in_context.ppo import LearnedExpert
from unseen.in_context.procgen.impala import ImpalaRun
from unseen.in_context.settings import Ppo
from unseen.in_context.steps import Steps
from unseen.pipeline.costs import read_cost
from unseen.pipeline.workspace import Workspace
from unseen.registry import task_named, trained_model
from unseen.text.runs import read_results, word_vectors
from unseen.text.twc.games import stored_games

FIRST, SECOND = (Path(__file__).parent / "samples" / f"version-{number}" for number in (1, 2))


def load(checkpoint):
    return trained_model(checkpoint).load()


def logits(checkpoint, dataset, step=0):
    """At that step of the dataset's second episode, after its first."""
    model, episodes = load(checkpoint), Dataset(dataset)
    shown, played = (model.prepared(episodes[number]) for number in (0, 1))
    steps, wanted = Steps.of_sequences([[shown, played]]), torch.tensor([[len(shown) + step]])
    return model(steps, None, wanted, model.indices(steps, wanted))[0, 0]


@pytest.mark.parametrize(
    ("folder", "lengths", "actions", "brightness"),
    [(FIRST, [2, 2, 4, 5], [7, 0], 1_769_133), (SECOND, [1, 1, 3, 3], [2], 3_578_689)],
)
def test_datasets_open_whole_and_their_levels_are_still_the_same(folder, lengths, actions, brightness):
    glyphs, frames = Dataset(folder / "glyphs").verify(), Dataset(folder / "frames").verify()
    assert (glyphs.index["length"].tolist(), glyphs[0].steps["action"].tolist()) == (lengths, actions)
    assert frames[0].steps["frame"].sum() == brightness
    for stored in (glyphs[3], frames[0]):
        executed, chosen = (digits(stored.steps[name]) for name in ("executed", "action"))
        np.testing.assert_equal(relive(task_named(stored.task), stored.level, executed, chosen).states, stored.states)


@pytest.mark.parametrize(
    ("checkpoint", "dataset", "step", "expected"),
    [
        (FIRST / "paper", FIRST / "glyphs", 0, [0.0478, -1.4949]),
        (FIRST / "unseen", FIRST / "glyphs", 0, [-0.0151, -0.6372]),
        (FIRST / "paper_pixels", FIRST / "frames", 0, [-0.3552, -1.4321]),
        (SECOND / "transformer", FIRST / "glyphs", 0, [-0.8577, 0.6615]),
        (SECOND / "transformer", SECOND / "glyphs", 0, [0.7490, -1.3143]),
        (SECOND / "transformer_pixels", SECOND / "frames", 1, [0.6072, -1.1350]),
    ],
)
def test_a_checkpoint_gives_the_logits_that_its_own_release_gave(checkpoint, dataset, step, expected):
    assert logits(checkpoint, dataset, step)[:2].tolist() == pytest.approx(expected, abs=1e-3)


def test_the_retriever_and_a_learned_expert_act_as_they_did():
    frames, task = Dataset(FIRST / "frames")[0].steps, task_named("procgen-maze")
    assert logits(FIRST / "retrieving", FIRST / "frames").argmax() == frames["action"][0]
    settings = Ppo(**json.loads((FIRST / "expert/config.json").read_text())["settings"])
    expert = LearnedExpert(ImpalaRun(task, range(1), settings), FIRST / "expert")
    advisor = expert.advisor(task, None, np.random.default_rng(0))
    assert len({advisor.act(frames["frame"][0]) for _ in range(200)}) == 15


def test_results_open(smoke, tmp_path):
    assert read_table(FIRST / "table.csv")["return"].tolist() == [-2.83, -3.22, -3.195]
    assert [row["steps"] for row in read_scores(FIRST / "scores.json")["episodes"]] == [15, 13]
    assert read_table(SECOND / "procgen_experts.csv")["return"].tolist() == [0] * 4 + [10, 0, 10, 10, 13, 1, 13, 1]
    assert [row["steps"] for row in read_survey(FIRST / "survey.json")] == [24, 28]
    shown = read_demonstrations(FIRST / "demonstrations.json")["levels"]["2000000"]
    assert [relive(task_named("procgen-maze"), 2_000_000, **each).success for each in shown] == [True, True]
    (run,) = read_results(FIRST / "runs")
    assert (run["curve"][-1]["best"], word_vectors(run).shape) == (40, (3, 2, 4))
    workspace = Workspace(tmp_path, smoke)
    shutil.copytree(FIRST / "games", tmp_path / "artifacts/twc/games")
    shutil.copytree(FIRST, tmp_path / "reports/costs")
    assert stored_games(workspace).source == "benchmark"
    assert read_cost(workspace, tmp_path / "notebooks/cost.ipynb")["seconds"] == 4.1


@pytest.mark.parametrize(("name", "read"), [("glyphs", Dataset), ("paper", load)])
def test_a_truncated_or_newer_file_is_refused_by_name(name, read, tmp_path):
    for path in sorted(shutil.copytree(FIRST / name, tmp_path / name).iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[:-10])
        with pytest.raises(UnseenError, match=re.escape(str(path))):
            read(path.parent)
        path.write_bytes(whole)
    (path,) = (tmp_path / name).glob("*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
    with pytest.raises(UnseenError, match=f"{path.name} has format version 99"):
        read(path.parent)
