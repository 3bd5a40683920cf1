import dataclasses
import re
from typing import get_args

import pytest

from unseen.config.schema import Component
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.in_context.minihack import ablations, knobs
from unseen.in_context.minihack.data import collect_training_sets, describe
from unseen.in_context.minihack.layout import ABLATIONS, check_minihack
from unseen.in_context.minihack.variants import variants
from unseen.in_context.training import train

LABYRINTH = "MiniHack-Labyrinth-Small-v0"


def changed(settings, key, value):
    name, _, rest = key.partition(".")
    return dataclasses.replace(settings, **{name: changed(getattr(settings, name), rest, value) if rest else value})


@pytest.fixture(scope="module")
def workspace(smoke, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("study"), dataclasses.replace(smoke, seeds=(0,)))
    collect_training_sets(workspace)
    return workspace


def having(workspace, key, value):
    return Workspace(workspace.root, changed(workspace.params, f"minihack.{key}", value))


def test_each_task_gets_the_levels_of_the_run_that_needs_most(workspace):
    assert describe(workspace)[["task", "sticky", "levels", "distinct_maps"]].to_numpy().tolist() == [
        ["MultiRoom-N6", 0.2, 8, 8],
        ["MazeWalk-9x9", 0.2, 4, 4],
        ["MultiRoom-N6", 0.0, 3, 3],
        ["MultiRoom-N6", 0.3, 3, 3],
    ]


def test_a_run_that_ablations_share_trains_once(workspace, monkeypatch):
    trained = []
    monkeypatch.setattr(ablations, "train", lambda run, out: trained.append(run.key) or train(run, out))
    tables = {name: ablations.run_ablation(workspace, name).query("setting != 'baseline'") for name in ABLATIONS}
    settings = sum(table["setting"].nunique() for table in tables.values())
    assert len(trained) == len(set(trained)) == settings - 4  # Five ablations hold the base run.
    measured = {name: table.groupby("setting", sort=False)["measured"].first() for name, table in tables.items()}
    assert measured["burstiness"].to_dict() == {"0.0": 0, "1.0": 1}
    assert measured["task_diversity"].to_dict() == {"1": 1, "2": 2}
    assert measured["stochasticity"]["0.0"] == measured["reward_tokens"]["without"] == 0
    assert measured["dataset_size"]["4"] == 4
    assert set(tables["stochasticity"]["sticky"]) == {0, 0.3}


def test_removing_any_ingredient_changes_what_is_learned(workspace):
    table = ablations.run_ablation(having(workspace, "ablations.architecture", get_args(Component)), "architecture")
    assert set(table["setting"]) == {"whole", "baseline", *(f"no_{name}" for name in get_args(Component))}


def test_the_papers_model_can_take_the_ablations_but_not_ours(workspace):
    theirs = having(workspace, "ablations.model", "paper")
    table = ablations.run_ablation(theirs, "reward_tokens").set_index("setting")
    assert table.loc[["without", "with"], "agent"].tolist() == ["paper"] * 2
    assert {run.agent for run in variants(theirs, "architecture", 0).values()} == {"unseen"}


def test_a_knob_that_changes_nothing_fails_its_stage(workspace):
    idle = having(having(workspace, "unseen.wall_dropout", 0.0), "ablations.architecture", ("wall_dropout",))
    with pytest.raises(UnseenError, match="whole and no_wall_dropout gave the same weights"):
        ablations.run_ablation(idle, "architecture")
    with pytest.raises(UnseenError, match="came to 9 at 10, and 9 at 20"):
        knobs.check("dataset_size", {"10": 9, "20": 9}, {})


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("ablations.task_diversity", (("MiniHack-Memento-F2-v0",),), "is also in minihack.ablations.task_diversity"),
        ("ablations.stochasticity.tasks", ("MiniHack-MazeWalk-15x15-v0",), "so it is not unseen"),
        ("ablations.tasks", ("MiniHack-MazeWalk-9x9-v0",), "is also in minihack.data.tasks"),
        ("ablations.task_diversity", ((LABYRINTH, "MiniHack-River-v0"),), "and fewer than the 2"),
        ("failure_modes.tasks", ("Labirinth-Small",), f"Did you mean '{LABYRINTH}'?"),
        ("failure_modes.tasks", (LABYRINTH,), "at least five levels"),
        ("ablations.dataset_size", (3, 8), "dataset_size: should be at least 4"),
        ("ablations.dataset_size", (4, 5), "the same number of levels"),
        ("data.levels", 5, "data.levels: should be at least 6"),
        ("unseen.without", ("detours",), "detours is already in minihack.unseen.without"),
    ],
)
def test_settings_that_disagree_are_named(smoke, key, value, message):
    with pytest.raises(UnseenError, match=re.escape(message)):
        check_minihack(changed(smoke.minihack, key, value))
