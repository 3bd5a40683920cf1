"""The scripts, the model and the evaluation of hidden rules, in the real game."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import unseen
from unseen.cli.main import main
from unseen.envs import make
from unseen.extras.rules.catalogue import LAYOUTS, Rule
from unseen.extras.rules.settings import RULE_KINDS, Rules, RulesEvaluation
from unseen.in_context.agents import Context
from unseen.in_context.batches import IGNORED, Batches
from unseen.in_context.checkpoints import build_model
from unseen.in_context.collection import Collection, collect
from unseen.in_context.minihack.states import STONE
from unseen.in_context.evaluation import agent_of, make_agent
from unseen.in_context.steps import Steps
from unseen.extras.rules.evaluation import RuleSpec, conditions, play_rule, summarize
from unseen.in_context.dataset import Mixture
from unseen.in_context.training import TrainingRun, train
from unseen.pipeline.executor.settings import Executor

FEW = RulesEvaluation(split="validation", rules=2, levels=6, shots=(0, 8))
SETTINGS = Rules().transformer


def successes(player, spec):
    rows = []
    for number, rule in enumerate(spec.rules):
        rows += play_rule("agent", make_agent(player, rule.task)[1], spec, number, conditions(spec.settings.shots))
    return summarize(rows).groupby("demonstrations")["success"].mean()


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder, counts = tmp_path_factory.mktemp("rules"), {"goal": 24, "hazard": 2}
    for kind, count in counts.items():
        tasks = tuple(Rule(kind, "train", number).task for number in range(count))
        collect(Collection(tasks, (0, 14), 1, 0, 0.0, staggered=True), folder / kind, Executor(1))
    return tuple(folder / kind for kind in counts)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", RULE_KINDS)
def test_a_script_that_knows_the_form_follows_the_rule_that_it_is_shown(kind, layout):
    found = successes("script", RuleSpec(kind, 0, FEW, layout))
    assert found["other_levels"] == 1
    assert found["wrong_rule"] <= (0.2 if kind == "controls" else 0)  # There it can learn from its own moves.


def test_demonstrations_are_of_other_levels_and_a_wrong_rules_are_of_the_same_ones():
    spec = RuleSpec("goal", 3, FEW)
    right, wrong = spec.demonstrations(1), spec.demonstrations(1, wrong=True)
    assert len(right) == 6
    for level, shown in right.items():
        assert len({each.level for each in shown} - set(right)) == 8
        assert [each.level for each in wrong[level]] == [each.level for each in shown]
        assert {(each.task, each.success) for each in shown} == {("rules-goal-validation-7", True)}
        assert {(each.task, each.success) for each in wrong[level]} == {("rules-goal-validation-8", True)}


def test_each_seed_has_its_own_held_out_rules_and_only_those_that_were_trained_on_are_called_so():
    assert [rule.number for seed in (0, 1) for rule in RuleSpec("cue", seed, FEW).rules] == [0, 1, 2, 3]
    known = [rule.task for seed in (1, 2) for rule in RuleSpec("cue", seed, FEW, training_rules=3).rules]
    assert known == [f"rules-cue-train-{number}" for number in (2, 0, 1, 2)]


def test_a_batch_has_each_kind_equally_often_and_scores_no_demonstration(datasets):
    mixture = Mixture(datasets)
    assert len(set(mixture.index["level"][mixture.index["task"] < 24].tolist())) == 24 * 14
    batches = Batches(build_model(SETTINGS), mixture, False, 0)
    sequences = [each for step in range(50) for each in batches.draw(step)[0]]
    assert all(len({e.task for e in each}) == 1 and len({e.level for e in each}) == 12 for each in sequences)
    assert np.mean(["hazard" in each[0].task for each in sequences]) == pytest.approx(0.5, abs=0.07)
    shots = set()
    for step in range(40):
        (batch,) = batches[step][0]
        assert (batch.labels != IGNORED).sum() == batch.steps.query.sum()
        shots |= set(((batch.steps.time == 0) & batch.steps.valid & ~batch.steps.query).sum(1).tolist())
    assert shots == set(range(9))


def test_relabelling_is_alike_within_a_sequence_and_gives_only_monsters(datasets):
    model, mixture = build_model(replace(SETTINGS, relabelled_glyphs=1.0)), Mixture(datasets)
    steps = Steps.of_sequences([[mixture[number] for number in range(first, first + 12)] for first in (0, 24 * 14)])
    varied, _ = model.vary(steps, model.noise(2, 0, torch.Generator().manual_seed(0)))
    for row, things in enumerate((3, 2)):
        before, after = (each.glyphs[row][steps.valid[row]].flatten().tolist() for each in (steps, varied))
        changes = {pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]}
        assert len(changes) == len(dict(changes)) == things
        assert max(dict(changes).values()) < 1144
        assert not {STONE, STONE + 19, STONE + 24} & set(dict(changes))


@pytest.mark.parametrize("layers", [3, 5])
def test_play_gives_the_logits_of_training_and_no_scored_action_is_seen(layers):
    torch.manual_seed(0)
    model, spec = build_model(replace(SETTINGS, layers=layers)).eval(), RuleSpec("cue", 0, FEW)
    first, second, *_ = spec.demonstrations(0).values()
    sequences = [first[:4], second[:1], second[1:4]]
    steps = Steps.of_sequences(sequences)
    with torch.no_grad():
        logits = model(steps)
        assert torch.equal(logits, model(steps._replace(action=steps.action.masked_fill(steps.query, 0))))
        assert not torch.allclose(logits[0], model(steps._replace(action=(steps.action + 1) % 8))[0], atol=1e-3)
    agent, env = agent_of(model), make(spec.rules[0].task)
    agent.start([Context(each[:-1], np.random.default_rng(0)) for each in sequences])
    for places in ([0, 1, 2], [2]):
        played = agent.logits({place: env.reset(seed=sequences[place][-1].level)[0] for place in places})
        torch.testing.assert_close(played, torch.stack([logits[at][steps.query[at]][0] for at in places]))


@pytest.mark.slow
def test_the_model_learns_to_walk_to_an_object_that_it_never_trained_on(datasets, tmp_path):
    settings = replace(SETTINGS, steps=200, relabelled_glyphs=1.0, temperature=0.0)
    train(TrainingRun("transformer", settings, False, 0, datasets[:1]), tmp_path / "model")
    found = successes(tmp_path / "model", RuleSpec("goal", 0, replace(FEW, rules=3, levels=10)))
    assert found["other_levels"] >= 0.8
    assert found["none"] <= 0.55
    assert found["wrong_rule"] <= 0.15


def test_evaluate_takes_a_rule_and_demonstrations_of_other_levels():
    options = {"shots": [0, 2], "episodes": 1, "sticky": 0.0, "demonstrations": "other_levels"}
    success = unseen.evaluate("script", "rules-goal-test-4-hall", range(12), **options).groupby("shots")["success"]
    assert success.mean()[0] < 0.7
    assert success.mean()[2] == 1


def test_one_command_scores_a_users_agent(root, tmp_path, monkeypatch, capsys):
    text = (root / "params.yaml").read_text().replace("profile: laptop", "profile: smoke", 1)
    (tmp_path / "params.yaml").write_text(text)
    monkeypatch.chdir(tmp_path)
    assert main(["rules", "--agent", f"{root}/custom/follower.py:Follower", "--out", "mine.csv"]) == 0
    table = pd.read_csv("mine.csv")
    assert {"agent", "rule", "task", "shots", "demonstrations", "return", "success"} < set(table)
    assert table.groupby(["agent", "demonstrations", "shots"]).size().to_dict() == {
        ("Follower", "none", 0): 4,
        ("Follower", "other_levels", 2): 4,
        ("Follower", "wrong_rule", 2): 4,
    }
    assert set(table["task"]) == {f"rules-{kind}-test-{seed}" for kind in ("goal", "hazard") for seed in (0, 1)}
    assert "wrong_rule" in capsys.readouterr().out
