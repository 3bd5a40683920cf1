import dataclasses
import math

import numpy as np
import pytest

from unseen.envs.tasks import make_navigation
from unseen.errors import UnseenError
from unseen.in_context import scores as evaluator
from unseen.in_context.checkpoints import build_model, save_checkpoint
from unseen.in_context.demonstrations import UnsolvedError, demonstrate, relive
from unseen.in_context.sampler import with_wrong_actions
from unseen.in_context.evaluation import (
    EvaluationRun,
    EvaluationSpec,
    is_evaluated,
    read_scores,
    run_evaluation,
    summarize,
)
from unseen.in_context.scheduling import evaluate_all
from unseen.pipeline.executor.settings import Executor

MAZE = "MiniHack-MazeWalk-15x15-v0"
SPEC = EvaluationSpec(MAZE, seed=0, split="validation", levels=4, episodes=1, sticky=0.0)


@pytest.fixture
def play(tmp_path):
    def played(player, shots=1, **changes):
        run = EvaluationRun("agent", player, shots, dataclasses.replace(SPEC, **changes))
        run_evaluation(run, tmp_path / "scores.json")
        return summarize(run, tmp_path / "scores.json"), read_scores(tmp_path / "scores.json")

    return played


def test_stored_scores_count_only_for_the_same_run(play, tmp_path):
    row, _ = play("hashmap")
    assert (row["return"], row["success"], row["episodes"], row["distinct_maps"]) == (1, 1, 4, 4)
    assert is_evaluated(EvaluationRun("agent", "hashmap", 1, SPEC), tmp_path / "scores.json")
    assert not is_evaluated(
        EvaluationRun("agent", "hashmap", 1, dataclasses.replace(SPEC, seed=1)), tmp_path / "scores.json"
    )


def test_lookups_without_a_demonstration_are_random_play_up_to_the_step_limit(play):
    episodes = [play(agent, 0, step_limit=7)[1]["episodes"] for agent in ("random", "hashmap", "nearest")]
    assert episodes[0] == episodes[1] == episodes[2]
    assert max(row["steps"] for row in episodes[0]) == 7


def test_a_copier_has_full_action_accuracy_and_random_play_little(play):
    copied, guessed = (play(agent, compared=True, step_limit=60)[1]["episodes"] for agent in ("hashmap", "random"))
    assert [row["action_accuracy"] for row in copied] == [1] * 4
    assert np.mean([row["action_accuracy"] for row in guessed]) < 0.3


def test_an_agent_starts_off_the_path_and_does_not_pay_for_the_opening(play):
    row, scores = play("random", perturbation="off_path", amount=3, step_limit=1)
    assert 2 <= row["off_path"] <= 3
    for episode in scores["episodes"]:
        (shown,), moves = scores["demonstrations"][str(episode["level"])], episode["opening"] + episode["executed"]
        path, walk = (relive(MAZE, episode["level"], each, each).steps["status"][:, :2] for each in (shown, moves))
        assert (walk[-1].tolist() not in path.tolist()) == bool(episode["opening"])
        assert episode["steps"] == 1


def test_wrong_actions_differ_at_the_stated_rate_and_leave_the_original(dataset):
    episodes, rng = [dataset[number] for number in range(60)], np.random.default_rng(0)
    wrong = np.concatenate([with_wrong_actions(e, 0.2, rng).steps["action"] != e.steps["action"] for e in episodes])
    assert wrong.mean() == pytest.approx(0.2, abs=0.025)


@pytest.mark.parametrize("perturbation", ["wrong_actions", "detours"])
def test_a_flaw_reaches_the_demonstration(play, perturbation):
    assert (
        play("random", perturbation=perturbation, amount=0.2, step_limit=1)[1]["advice"] != play("hashmap")[1]["advice"]
    )


def test_a_level_that_cannot_be_demonstrated_is_passed_over_and_counted(play, monkeypatch):
    def odd_only(env, task, level, *rest):
        if level % 2 == 0:
            raise UnsolvedError
        return demonstrate(env, task, level, *rest)

    monkeypatch.setattr(evaluator, "demonstrate", odd_only)
    row, scores = play("hashmap", seed=7, levels=2)
    assert ([each["level"] for each in scores["episodes"]], row["skipped_levels"]) == ([1_007_001, 1_007_003], 2)
    monkeypatch.setattr(evaluator, "seed_levels", lambda split, seed: range(0, 100, 2))
    with pytest.raises(UnseenError, match="can demonstrate 0 of the first 20 levels"):
        play("hashmap", seed=8)


def test_demonstrations_that_outgrow_the_context_read_not_run(play, smoke, tmp_path):
    model = build_model(dataclasses.replace(smoke.headline.paper, context=40, memory=8))
    save_checkpoint(tmp_path / "small", "paper", model, {"key": "small"}, {})
    row, _ = play(tmp_path / "small")
    assert math.isnan(row["return"])
    assert "has room for 12" in row["not_run"]


@pytest.mark.parametrize(("name", "maps"), [("Memento-F2", 2), ("Memento-F4", 4)])
def test_memento_has_one_map_for_each_cue(name, maps):
    task = f"MiniHack-{name}-v0"
    with make_navigation(task, 0.2) as env:
        assert len({demonstrate(env, task, level, 1, 0)[0].layout for level in range(16)}) == maps


def test_procgen_records_its_demonstrations_once_and_scores_the_same_in_any_batches(play, tmp_path, monkeypatch):
    procgen = {"task": "procgen-maze", "levels": 3, "step_limit": 60, "demonstrations_file": tmp_path / "shown.json"}
    row, together = play("hashmap", **procgen)
    assert (row["return"], row["episodes"], row["skipped_levels"]) == (10, 3, 0)
    monkeypatch.setattr(evaluator, "demonstrate", None)
    monkeypatch.setattr(evaluator, "_LEVELS_AT_ONCE", 2)
    spec = dataclasses.replace(SPEC, **procgen)
    runs = {tmp_path / f"{shots}.json": EvaluationRun("agent", "hashmap", shots, spec) for shots in (0, 1)}
    evaluate_all("evaluate", runs, Executor(1))
    assert read_scores(tmp_path / "1.json") == together
    assert [each["shots"] for each in read_scores(tmp_path / "0.json")["episodes"]] == [0, 0, 0]


def test_procgen_passes_over_the_levels_that_training_saw(play):
    row, scores = play("random", 0, task="procgen-maze", split="train", levels=2, trained_levels=3, step_limit=1)
    assert ([each["level"] for each in scores["episodes"]], row["skipped_levels"]) == ([3, 4], 3)


def test_procgen_refuses_a_perturbation():
    with pytest.raises(UnseenError, match="are for MiniHack"):
        dataclasses.replace(SPEC, task="procgen-maze", perturbation="detours")
