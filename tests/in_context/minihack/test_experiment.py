import re

import pandas as pd
import pytest

from unseen import sweep
from unseen.config.loading import replace_settings
from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset
from unseen.in_context.minihack.data import collect_training_sets
from unseen.in_context.minihack.experiment import Experiment, ablation_table, check_ablation, recipe_steps
from unseen.in_context.minihack.study import check_minihack, dataset_path
from unseen.in_context.training import TrainingRun
from unseen.pipeline.workspace import Workspace

LABYRINTH = "MiniHack-Labyrinth-Small-v0"


@pytest.fixture(scope="module")
def workspace(smoke, tmp_path_factory):
    quick = {"seeds": [0], "minihack.evaluation.step_limit": 3}
    workspace = Workspace(tmp_path_factory.mktemp("study"), replace_settings(smoke, **quick))
    collect_training_sets(workspace)
    return workspace


@pytest.fixture(scope="module")
def base(workspace):
    return Experiment.of(workspace)


def test_each_task_gets_the_levels_of_the_run_that_needs_most(workspace):
    found = [
        (path.name, plan.sticky, len(set(Dataset(path).index["level"])))
        for path, plan in collect_training_sets(workspace).items()
    ]
    rooms = "MultiRoom-N6"
    assert found == [(rooms, 0.2, 8), ("MazeWalk-9x9", 0.2, 4), (rooms, 0.0, 3), (rooms, 0.3, 3)]


def test_replace_reaches_the_model_the_data_and_the_evaluation(base):
    changed = base.replace(width=32, train_levels=6, test_levels=7, shots=2, seed=3)
    assert (changed.model.width, changed.data.levels, changed.evaluation.levels) == (32, 6, 7)
    assert (changed.shots, changed.training.seed, changed.training.data.levels) == (2, 3, 3)
    assert base.replace(**base.settings()) == base
    assert base.replace(agent="paper", mlp_ratio=2).model.mlp_ratio == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dropuot": 0.1}, "Did you mean 'dropout'?"),
        ({"detour_episodes": 0}, "Did you mean 'train_detour_episodes'?"),
        ({"agent": "paper", "channels": 2}, "unknown setting 'channels'"),
        ({"dropout": 1.5}, "dropout: should be less than 1"),
        ({"width": 15}, "must be a multiple of heads"),
        ({"train_tasks": ["MiniHack-MazeWalk-15x15-v0"]}, "so it is not unseen"),
        ({"train_levels": 3}, "train_levels should be at least 4"),
        ({"train_levels": 1, "burstiness": 1.0}, "train_levels should be at least 2"),
        ({"agent": "hashmpa"}, "Did you mean 'hashmap'?"),
        ({"seed": 1000}, "seed: should be less than 1000"),
        ({"shots": -1}, "shots: should be greater than or equal to 0"),
    ],
)
def test_a_bad_setting_is_named(base, settings, message):
    with pytest.raises(UnseenError, match=re.escape(message)):
        base.replace(**settings)


def test_a_changed_measure_is_taken_again_under_another_key(workspace):
    base, found = Experiment.of(workspace, measure=lambda experiment: factor), []
    for factor in (1.0, 2.0):  # noqa: B007
        found.append(sweep(base, seed=[0]).iloc[0])
    assert [each["measured"] for each in found] == [1, 2] and found[0]["key"] != found[1]["key"]


def test_a_sweep_plays_an_edited_level_anew(base, root, tmp_path):
    text, found = (root / "custom/zigzag.des").read_text(), []
    for stairs in ("(11,1,13,4)", "(5,1,6,4)"):
        (tmp_path / "mine.des").write_text(text.replace("(11,1,13,4)", stairs))
        changed = base.replace(agent="homing", test_tasks=[str(tmp_path / "mine.des")], test_sticky=0.0)
        found.append(sweep(changed, seed=[0]).iloc[0])
    assert [each["success"] for each in found] == [1, 1] and found[0]["steps"] > found[1]["steps"]


def test_a_run_that_two_sweeps_share_trains_once(base, monkeypatch):
    trained, write = [], TrainingRun.write
    monkeypatch.setattr(TrainingRun, "write", lambda run, out, key: trained.append(run) or write(run, out, key))
    sweep(base, seed=[7], batch=[2, 3])
    sweep(base, seed=[7], train_levels=[4, 8])
    assert [(run.settings.batch, run.data.levels) for run in trained] == [(3, 4), (2, 4), (2, 2)]


def test_data_that_the_study_lacks_is_collected_beside_it(workspace):
    def repeats(each):
        episodes = [episode.steps for sequence in each.sequences() for episode in sequence]
        return sum((steps["action"] != steps["executed"]).sum() for steps in episodes)

    base = Experiment.of(workspace, measure=repeats).replace(train_tasks=["MiniHack-MazeWalk-9x9-v0"], train_levels=4)
    runs = sweep(base, train_sticky=[0.0, 0.2])
    assert (runs["measured"] > 0).tolist() == [False, True]
    folders = [base.replace(train_sticky=each).training.data.paths[0].parent for each in (0.0, 0.2)]
    assert folders == [workspace.artifacts / "minihack" / each for each in ("shared/data", "data/main")]


def test_the_papers_model_can_take_an_ablation_and_the_baselines_play_beside_it(workspace):
    base = Experiment.of(workspace, "paper")
    runs = sweep(base, setting={False: {"reward_tokens": False}, True: {"reward_tokens": True}})
    check_ablation(runs, rising="number of parameters")
    assert ablation_table("rewards", base, runs)[["setting", "agent"]].to_numpy().tolist() == [
        ["False", "paper"],
        ["True", "paper"],
        *(["baseline", agent] for agent in ("homing", "hashmap", "random")),
    ]


def test_a_setting_that_changes_nothing_fails_but_one_that_changes_only_play_does_not(base):
    idle = {"early": {"permuted_until": 0.2}, "late": {"permuted_until": 0.8}}
    with pytest.raises(UnseenError, match="early and late gave the same weights"):
        check_ablation(sweep(base.replace(permuted_actions=0.0), setting=idle))
    runs = sweep(base, setting={count: {"shots": count} for count in (0, 2)})
    check_ablation(runs)
    assert runs["shots"].tolist() == [0, 2]


def test_the_recipe_goes_from_one_model_to_the_other_with_equal_updates(workspace, base):
    params = replace_settings(workspace.params, **{"minihack.ablations.recipe": [["loss"], ["batch"], ["muon_rate"]]})
    steps = {name: base.replace(**each) for name, each in recipe_steps(Workspace(workspace.root, params)).items()}
    assert list(steps) == ["paper", "loss", "muon_rate", "transformer"]  # Their batches are equal.
    assert (steps["paper"], steps["transformer"]) == (Experiment.of(workspace, "paper"), base)
    assert [(each.model.loss, each.model.muon_rate) for each in steps.values()][:3] == [
        ("every_episode", 0),
        ("last_episode", 0),
        ("last_episode", 0.02),
    ]
    assert {each.model.steps for each in steps.values()} == {workspace.params.minihack.ablations.steps}


def test_a_run_plays_with_and_without_a_demonstration_and_is_measured_once(workspace, capsys):
    base = Experiment.of(workspace, measure=lambda each: print("measuring") or 1)
    runs = sweep(base, on_training_tasks=[False, True], shots=base.zero_and_one_shot)
    assert runs.query("not on_training_tasks")[["shots", "levels"]].to_numpy().tolist() == [[0, 1], [1, 2]]
    assert set(runs.query("on_training_tasks")["task"]) == set(base.data.tasks)
    assert capsys.readouterr().out.count("measuring") == 1


def test_a_measure_that_does_not_rise_fails():
    runs = pd.DataFrame({"seed": 0, "setting": [10, 20], "fingerprint": ["a", "b"], "measured": 9})
    with pytest.raises(UnseenError, match="came to 9 at 10, and 9 at 20"):
        check_ablation(runs, rising="number of levels")
    with pytest.raises(UnseenError, match="at least two"):
        check_ablation(runs[:1])


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("ablations.task_diversity", (("MiniHack-Memento-F2-v0",),), "is also in minihack.ablations.task_diversity"),
        ("ablations.stochasticity.tasks", ("MiniHack-MazeWalk-15x15-v0",), "so it is not unseen"),
        ("ablations.tasks", ("MiniHack-MazeWalk-9x9-v0",), "is also in minihack.data.tasks"),
        ("ablations.task_diversity", ((LABYRINTH, "MiniHack-River-v0"),), "and fewer than the 2"),
        ("failure_modes.tasks", ("Labirinth-Small",), f"Did you mean '{LABYRINTH}'?"),
        ("ablations.recipe", (("encodre",),), "Did you mean 'encoder'?"),
        ("ablations.recipe", (("view",), ("view",)), "'view' is listed twice"),
        ("ablations.dataset_size", (1, 8), "dataset_size: should be at least 4"),
        ("ablations.dataset_size", (4, 5), "the same number of levels"),
        ("data.levels", 3, "data.levels: should be at least 4"),
    ],
)
def test_settings_that_disagree_are_named(smoke, key, value, message):
    with pytest.raises(UnseenError, match=re.escape(message)):
        check_minihack(replace_settings(smoke.minihack, **{key: value}))


@pytest.mark.slow
def test_collecting_more_levels_for_another_ablation_trains_and_scores_nothing_again(smoke, tmp_path, capsys):
    for sizes in ([4, 8], [4, 12]):
        changes = {"minihack.evaluation.step_limit": 3, "minihack.ablations.dataset_size": sizes}
        collect_training_sets(workspace := Workspace(tmp_path, replace_settings(smoke, **changes)))
        capsys.readouterr()
        sweep(Experiment.of(workspace), seed=[0])
    assert len(set(Dataset(dataset_path(workspace, "MiniHack-MazeWalk-9x9-v0")).index["level"])) == 6
    assert capsys.readouterr().out.count("up to date") == 2
