"""A run's key changes with all that decides its result, and with nothing else."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from local_runs import collect, is_done, perform, training_run

from unseen.in_context.checkpoints import read_config
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import TrainingSet
from unseen.in_context.decoding import TrainedModel
from unseen.in_context.evaluation import EvaluationRun, EvaluationSpec
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.procgen.task import ProcgenTask
from unseen.in_context.scheduling import evaluate_all, train_all
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.provenance import PACKAGE

MAZE = MiniHackTask("MiniHack-MazeWalk-9x9-v0")
GAMES, KINDS = ("MiniHack", "Procgen"), ("collection", "training", "evaluation")
# The files and folders that each edit touches, and the games and kinds of run whose keys it must change.
EDITS = {
    "the executor, the commands, the report, the text study and the extras": (
        "pipeline/executor in_context/scheduling.py cli report text envs/twc envs/jericho envs/text_game.py extras",
        (),
        (),
    ),
    "MiniHack": ("in_context/minihack envs/minihack_env.py", ["MiniHack"], KINDS),
    "Procgen": ("in_context/procgen envs/procgen", ["Procgen"], KINDS),
    "the model": ("in_context/model.py", GAMES, ["training", "evaluation"]),
    "the sampler": ("in_context/sequences.py", GAMES, ["training"]),
}
# It prints the runs' keys under each copy of the package. The copies share a process, since PyTorch is slow to import.
KEYS_OF_COPIES = """
import json, pickle, sys

runs = sys.stdin.buffer.read()
for folder in sys.argv[1:]:
    for name in [name for name in sys.modules if name.partition(".")[0] == "unseen"]:
        del sys.modules[name]
    sys.path.insert(0, folder)
    print(json.dumps([run.key for run in pickle.loads(runs)]))
    assert sys.modules["unseen"].__file__.startswith(folder)
"""


def evaluation_run(task, recipe, checkpoint):
    spec = EvaluationSpec(task, 0, "validation", 1, 1, 0.0, step_limit=2)
    return EvaluationRun("mine", TrainedModel(checkpoint, type(recipe)), 0, spec)


@pytest.fixture(scope="module")
def runs(smoke, dataset, frames, tmp_path_factory):
    found, pixels = {}, ProcgenTask("procgen-maze")
    for game, task, part, data in (
        ("MiniHack", MAZE, smoke.headline, dataset),
        ("Procgen", pixels, smoke.procgen, frames),
    ):
        recipe = replace(part.transformer, steps=1)
        found[game, "collection"] = Collection((task,), range(2), 2, 0, 0.1)
        found[game, "training"] = training_run(recipe, data)
        checkpoint = perform(found[game, "training"], tmp_path_factory.mktemp(game) / "model")
        found[game, "evaluation"] = evaluation_run(task, recipe, checkpoint)
    return found


@pytest.fixture(scope="module")
def changed_by(runs, tmp_path_factory):
    """For each edit, the runs whose keys differ from those under the package as it is."""
    folders = []
    for touched, *_ in EDITS.values():
        folders.append(folder := tmp_path_factory.mktemp("edited"))
        shutil.copytree(PACKAGE, folder / "unseen")
        for path in (folder / "unseen" / name for name in touched.split()):
            for file in path.rglob("*.py") if path.is_dir() else [path]:
                file.write_text(file.read_text() + "\nEDITED = True\n")
    command = [sys.executable, "-c", KEYS_OF_COPIES, *map(os.fspath, folders)]
    done = subprocess.run(command, input=pickle.dumps(list(runs.values())), stdout=subprocess.PIPE, check=True)
    return {
        edit: {name for (name, run), key in zip(runs.items(), json.loads(line), strict=True) if key != run.key}
        for edit, line in zip(EDITS, done.stdout.splitlines(), strict=True)
    }


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_changes_the_keys_of_the_runs_that_use_its_code_and_no_others(changed_by, edit):
    _, games, kinds = EDITS[edit]
    assert changed_by[edit] == {(game, kind) for game in games for kind in kinds}


def test_identical_weights_from_another_training_run_are_not_scored_again(runs, tmp_path):
    training, model, scores = runs["MiniHack", "training"], tmp_path / "model", tmp_path / "scores.json"
    evaluation = evaluation_run(MAZE, training.settings, perform(training, model))
    perform(evaluation, scores)
    training.write(model, "after an edit")
    assert read_config(model)["origin"]["key"] == "after an edit"
    assert is_done(evaluation, scores)
    perform(replace(training, seed=1), model)
    assert not is_done(evaluation, scores)


def test_the_executors_precision_is_in_the_keys_of_training_and_evaluation(runs, tmp_path):
    executor = Executor(1, Compute(precision="bfloat16"))
    for kind, run_all in (("training", train_all), ("evaluation", evaluate_all)):
        run, out = runs["MiniHack", kind], tmp_path / kind
        run_all(kind, {out: run}, executor)
        assert (is_done(run, out), is_done(replace(run, precision="bfloat16"), out)) == (False, True)


def test_only_the_episodes_that_a_run_trains_on_are_in_its_key(runs, tmp_path):
    def keys(path):
        return [replace(runs["MiniHack", "training"], data=TrainingSet((path,), levels)).key for levels in (2, None)]

    def edit(row):
        glyphs = np.load(more.path / "glyphs.npy")
        glyphs[row, 0, 0] += 1
        np.save(tmp_path / "glyphs.npy", glyphs)
        (tmp_path / "glyphs.npy").replace(more.path / "glyphs.npy")
        return keys(more.path)

    few, more = (collect(tmp_path / str(levels), MAZE, range(levels)) for levels in (2, 4))
    (part, whole), (same_part, larger) = keys(few.path), keys(more.path)
    assert part == same_part and whole != larger
    still_part, edited = edit(-1)
    assert still_part == part and edited != larger
    assert edit(0)[0] != part
