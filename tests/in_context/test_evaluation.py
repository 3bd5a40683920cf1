import math
from dataclasses import replace

import numpy as np
import pytest
from local_runs import is_done, perform

from unseen.errors import UnseenError
from unseen.in_context import evaluation as evaluator
from unseen.in_context.checkpoints import build_model, save_checkpoint
from unseen.in_context.decoding import TrainedModel
from unseen.in_context.demonstrations import UnsolvedError, demonstrate, demonstrations_for, relive
from unseen.in_context.evaluation import EvaluationRun, EvaluationSpec, action_accuracy, read_scores, summarize
from unseen.in_context.minihack.off_path import OffPath
from unseen.in_context.minihack.recipe import GlyphRecipe
from unseen.in_context.minihack.scripts import SCRIPTS
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.perturbations import OtherLevel, WrongActions
from unseen.in_context.procgen.task import ProcgenTask
from unseen.in_context.scheduling import evaluate_all
from unseen.pipeline.executor.settings import Executor

MAZE, PIXELS = MiniHackTask("MiniHack-MazeWalk-15x15-v0"), ProcgenTask("procgen-maze", step_limit=60)
SPEC = EvaluationSpec(MAZE, seed=0, split="validation", levels=4, episodes=1, sticky=0.0)


@pytest.fixture
def play(tmp_path):
    def played(player, shots=1, **changes):
        run = EvaluationRun("agent", SCRIPTS.get(player, player), shots, replace(SPEC, **changes))
        perform(run, tmp_path / "scores.json")
        return summarize(run, tmp_path / "scores.json"), read_scores(tmp_path / "scores.json")

    return played


def test_stored_scores_count_only_for_the_same_run(play, tmp_path):
    row, _ = play("hashmap")
    assert (row["return"], row["success"], row["episodes"], row["distinct_maps"]) == (1, 1, 4, 4)
    assert is_done(EvaluationRun("agent", SCRIPTS["hashmap"], 1, SPEC), tmp_path / "scores.json")
    assert not is_done(EvaluationRun("agent", SCRIPTS["hashmap"], 1, replace(SPEC, seed=1)), tmp_path / "scores.json")


def test_lookups_without_a_demonstration_are_random_play_up_to_the_step_limit(play):
    episodes = [play(agent, 0, step_limit=7)[1]["episodes"] for agent in ("random", "hashmap", "nearest")]
    assert episodes[0] == episodes[1] == episodes[2]
    assert max(row["steps"] for row in episodes[0]) == 7


def test_a_copier_has_full_action_accuracy_and_random_play_little(play):
    copied, guessed = (play(agent, compared=True, step_limit=60)[1]["episodes"] for agent in ("hashmap", "random"))
    assert [row["action_accuracy"] for row in copied] == [1] * 4
    assert np.mean([row["action_accuracy"] for row in guessed]) < 0.3


def test_an_agent_starts_off_the_path_and_does_not_pay_for_the_opening(play):
    row, scores = play("random", perturbation=OffPath(3), step_limit=1)
    assert 2 <= row["off_path"] <= 3
    for episode in scores["episodes"]:
        (shown,), moves = scores["demonstrations"][str(episode["level"])], episode["opening"] + episode["executed"]
        path, walk = (relive(MAZE, episode["level"], each, each).steps["status"][:, :2] for each in (shown, moves))
        assert (walk[-1].tolist() not in path.tolist()) == bool(episode["opening"])
        assert episode["steps"] == 1


@pytest.mark.parametrize("flaw", [{"perturbation": WrongActions(0.2)}, {"detours": True}])
def test_a_flaw_reaches_the_demonstration(play, flaw):
    assert play("random", step_limit=1, **flaw)[1]["advice"] != play("hashmap")[1]["advice"]


def test_a_level_that_cannot_be_demonstrated_is_passed_over_and_counted(play, monkeypatch):
    def odd_only(task, env, level, *rest):
        if level % 2 == 0:
            raise UnsolvedError
        return demonstrate(task, env, level, *rest)

    monkeypatch.setattr(evaluator, "demonstrate", odd_only)
    row, scores = play("hashmap", seed=7, levels=2)
    assert ([each["level"] for each in scores["episodes"]], row["skipped_levels"]) == ([1_007_001, 1_007_003], 2)
    monkeypatch.setattr(evaluator, "demonstrate", lambda task, env, level, *rest: odd_only(task, env, 0))
    with pytest.raises(UnseenError, match=r"0 of the first 20 levels .* can be demonstrated"):
        play("hashmap", seed=8)


def test_demonstrations_that_outgrow_the_context_read_not_run(play, smoke, tmp_path):
    model = build_model(replace(smoke.headline.paper, context=40, memory=8))
    save_checkpoint(tmp_path / "small", "paper", model, {"key": "small"}, {})
    row, _ = play(TrainedModel(tmp_path / "small", GlyphRecipe))
    assert math.isnan(row["return"])
    assert "has room for 12" in row["not_run"]


@pytest.mark.slow
def test_procgen_records_its_demonstrations_once_and_scores_the_same_in_any_batches(play, tmp_path, monkeypatch):
    procgen = {"task": PIXELS, "levels": 3, "step_limit": 60, "demonstrations_file": tmp_path / "shown.json"}
    row, together = play("hashmap", **procgen)
    assert (row["return"], row["episodes"], row["skipped_levels"]) == (10, 3, 0)
    monkeypatch.setattr(evaluator, "demonstrate", None)
    monkeypatch.setattr(evaluator, "_LEVELS_AT_ONCE", 2)
    evaluator._from_file.cache_clear()
    spec = replace(SPEC, **procgen)
    runs = {tmp_path / f"{shots}.json": EvaluationRun("agent", SCRIPTS["hashmap"], shots, spec) for shots in (0, 1)}
    evaluate_all("evaluate", runs, Executor(1))
    assert read_scores(tmp_path / "1.json") == together
    assert [each["shots"] for each in read_scores(tmp_path / "0.json")["episodes"]] == [0, 0, 0]


def test_procgen_passes_over_the_levels_that_training_saw(play):
    row, scores = play("random", 0, task=replace(PIXELS, trained_levels=3), split="train", levels=2, step_limit=1)
    assert ([each["level"] for each in scores["episodes"]], row["skipped_levels"]) == ([3, 4], 3)


def test_action_accuracy_counts_only_actions_shown_in_the_same_state():
    (shown,), (other,) = demonstrations_for(MAZE, range(2), 1, 0.0, 0).values()
    actions = shown.steps["action"].copy()
    actions[-3:] = (actions[-3:] + 1) % 8
    played = shown.with_steps(action=actions)
    assert action_accuracy(MAZE, played, [shown]) == pytest.approx(1 - 3 / len(shown))
    assert action_accuracy(MAZE, shown, [other, shown]) == 1
    assert action_accuracy(MAZE, shown, [other]) < 0.2


def test_another_level_means_another_map():
    def swapped(task, *spare_tasks):
        (batch,) = replace(SPEC, task=task, levels=3, perturbation=OtherLevel(spare_tasks)).batches()
        return {level - 1_000_000: episodes[0] for level, episodes in batch.shown.items()}

    assert {level: each.level - 1_000_000 for level, each in swapped(MAZE).items()} == {0: 1, 1: 2, 2: 0}
    one_map = MiniHackTask("MiniHack-Labyrinth-Small-v0")
    assert {each.task for each in swapped(one_map, one_map, MAZE).values()} == {MAZE.name}
    with pytest.raises(UnseenError, match="no level has another map"):
        swapped(one_map)
