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
from unseen.files import read_manifest
from unseen.in_context.checkpoints import load_checkpoint
from unseen.in_context.demonstrations import relive
from unseen.in_context.expert import ExpertSpec
from unseen.in_context.learned_experts import Learned
from unseen.in_context.minihack import data
from unseen.in_context.steps import Steps
from unseen.in_context.evaluation import read_demonstrations, read_scores, relive_levels
from unseen.in_context.dataset import Dataset
from unseen.pipeline.costs import read_cost
from unseen.pipeline.workspace import Workspace
from unseen.text.runs import read_results, word_vectors
from unseen.text.twc.games import GameSet

FIRST = Path(__file__).parent / "samples" / "version-1"


def logits(checkpoint, dataset):
    model, (shown, played) = load_checkpoint(FIRST / checkpoint), map(Dataset(FIRST / dataset).__getitem__, (0, 1))
    steps, wanted = Steps.of_sequences([[shown, played]]), torch.tensor([[len(shown)]])
    return model(steps, None, wanted, model.look_up(steps, wanted))[0, 0]


def test_datasets_open_whole_and_their_levels_are_still_the_same():
    glyphs, frames = Dataset(FIRST / "glyphs"), Dataset(FIRST / "frames")
    assert (glyphs.index["length"].tolist(), glyphs[0].steps["action"].tolist()) == ([2, 2, 4, 5], [7, 0])
    assert frames[0].steps["frame"].sum() == 1_769_133
    actions = "".join(map(str, glyphs[3].steps["executed"]))
    np.testing.assert_array_equal(
        relive(glyphs.tasks[0], 1, actions, actions).steps["glyphs"], glyphs[3].steps["glyphs"]
    )


def test_checkpoints_give_the_scores_that_they_gave():
    assert logits("paper", "glyphs")[:2].tolist() == pytest.approx([0.0478, -1.4949], abs=1e-3)
    assert logits("../version-2/transformer", "glyphs")[:2].tolist() == pytest.approx([-0.8577, 0.6615], abs=1e-3)
    assert logits("unseen", "glyphs")[:2].tolist() == pytest.approx([-0.0151, -0.6372], abs=1e-3)
    assert logits("paper_pixels", "frames")[:2].tolist() == pytest.approx([-0.3552, -1.4321], abs=1e-3)
    frames = Dataset(FIRST / "frames")[0].steps
    assert logits("retrieving", "frames").argmax() == frames["action"][0]
    expert = Learned(ExpertSpec(str(FIRST / "expert"), ""), np.random.default_rng(0))
    assert len({expert.act({"frame": frames["frame"][0].copy()}) for _ in range(200)}) == 15


def test_results_open(smoke, tmp_path):
    assert read_table(FIRST / "table.csv")["return"].tolist() == [-2.83, -3.22, -3.195]
    assert [row["steps"] for row in read_scores(FIRST / "scores.json")["episodes"]] == [15, 13]
    survey = read_manifest(FIRST / "survey.json", "survey", data.VERSION)
    assert [row["steps"] for row in survey["episodes"]] == [24, 28]
    shown = relive_levels("procgen-maze", read_demonstrations(FIRST / "demonstrations.json")["levels"])
    assert [episode.success for episode in shown[2_000_000]] == [True, True]
    (run,) = read_results(FIRST / "runs")
    assert (run["curve"][-1]["best"], word_vectors(run).shape) == (40, (3, 2, 4))
    workspace = Workspace(tmp_path, smoke)
    shutil.copytree(FIRST / "games", tmp_path / "artifacts/twc/games")
    shutil.copytree(FIRST, tmp_path / "reports/costs")
    assert GameSet.of(workspace).source == "benchmark"
    assert read_cost(workspace, tmp_path / "notebooks/cost.ipynb")["seconds"] == 4.1


@pytest.mark.parametrize(("name", "read"), [("glyphs", Dataset), ("unseen", load_checkpoint)])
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
