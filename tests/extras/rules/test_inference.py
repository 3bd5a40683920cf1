"""The scripts, the model and the evaluation of hidden rules, in the real game."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import unseen
from unseen import sweep
from unseen.cli.main import main
from unseen.config.loading import load_params
from unseen.errors import UnseenError
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.evaluation import COLUMNS, RuleSpec, conditions, play_rules, summarize
from unseen.extras.rules.experiment import RuleExperiment
from unseen.extras.rules.names import LAYOUTS, RULE_KINDS
from unseen.extras.rules.scripts import SCRIPTS
from unseen.extras.rules.sequences import with_monsters
from unseen.extras.rules.settings import RulesEvaluation
from unseen.extras.rules.task import RuleTask
from unseen.extras.rules.walls import first_moves
from unseen.in_context.agents import Context
from unseen.in_context.batches import Batches
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Mixture, TrainingSet
from unseen.in_context.decoding import agent_of
from unseen.in_context.demonstrations import record
from unseen.in_context.episodes import PAD
from unseen.in_context.minihack.states import FLOOR, STAIRS_DOWN, STONE
from unseen.in_context.steps import Steps
from unseen.in_context.training import TrainingRun
from unseen.pipeline.keys import described
from unseen.pipeline.workspace import Workspace
from unseen.registry import trained_model

FEW = RulesEvaluation(split="validation", rules=2, levels=6, shots=(0, 8))


def successes(player, spec):
    rows = play_rules("agent", player.agent(), spec, conditions(FEW.shots))
    return summarize(rows).groupby("demonstrations")["success"].mean()


@pytest.fixture(scope="module")
def settings(root):
    return load_params(root / "params.yaml").rules.transformer


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder, counts = tmp_path_factory.mktemp("rules"), {"goal": 24, "hazard": 2}
    for kind, count in counts.items():
        tasks = tuple(RuleTask(Rule(kind, "train", number).task) for number in range(count))
        Collection(tasks, range(14), 1, 0, 0.0, staggered=True).write(folder / kind, "key")
    return tuple(folder / kind for kind in counts)


@pytest.fixture
def base(smoke, tmp_path):
    return RuleExperiment.of(Workspace(tmp_path, smoke))


@pytest.mark.parametrize("layout", LAYOUTS[:2])
@pytest.mark.parametrize("kind", RULE_KINDS)
def test_a_script_that_knows_the_form_follows_the_rule_that_it_is_shown(kind, layout):
    found = successes(SCRIPTS["script"], RuleSpec.of(FEW, kind, 0, layout=layout))
    assert found["other_levels"] == 1
    assert found["wrong_rule"] <= (0.2 if kind == "controls" else 0)  # There it can learn from its own moves.


@pytest.mark.parametrize("layout", ["cluttered", "walled"])
@pytest.mark.parametrize("kind", RULE_KINDS)
def test_clutter_and_walls_leave_the_rule_plain_to_the_script(kind, layout):
    rows = play_rules(
        "script", SCRIPTS["script"].agent(), RuleSpec.of(FEW, kind, 0, layout=layout), conditions((8,), False)
    )
    assert summarize(rows)["success"].mean() >= 11 / 12


def test_a_script_that_knows_no_kind_follows_a_demonstrated_goal():
    found = successes(SCRIPTS["nearest_objects"], RuleSpec.of(replace(FEW, rules=3, levels=10), "goal", 0))
    assert found["other_levels"] >= found["wrong_rule"] + 0.25


def test_the_first_moves_go_round_a_wall():
    """The player is at (6, 6). A wall runs from its north-east down to the edge of the view."""
    walls = torch.zeros(1, 12, 12, dtype=torch.bool)
    walls[0, 5:, 7] = True
    north, west, south_west, north_west = 1 << 0, 1 << 3, 1 << 6, 1 << 7
    found = first_moves(walls)[0]
    assert (found[6, 8], found[6, 4], found[6, 7]) == (north, west | south_west | north_west, 0)


def test_the_shipped_model_plays_with_no_workspace_and_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["rules", "--agent", "transformer", "--kind", "goal", "--layout", "walled", "--seeds", "0"]) == 0
    lines = capsys.readouterr().out.splitlines()
    shown, wrong = (next(line for line in lines if start in line).split() for start in (" 8 ", "wrong_rule"))
    assert float(shown[1]) >= 0.7 > 0.2 >= float(wrong[2])
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_users_kind_and_layout_train_and_play(base, root):
    kind, layout = f"{root}/custom/landmark.py:Landmark", f"{root}/custom/pillars.py:Pillars"
    rows = sweep(base.replace(kinds=[kind], training_layout=layout, layout=layout), agent=["transformer"])
    assert set(rows["task"]) == {"rules-landmark-test-0-pillars"}
    assert rows["demonstrations"].tolist() == ["none", "other_levels", "wrong_rule"]


def test_demonstrations_are_of_other_levels_and_a_wrong_rules_are_of_the_same_ones():
    spec = RuleSpec.of(FEW, "goal", 3)
    right, wrong = spec.demonstrations(1), spec.demonstrations(1, wrong=True)
    assert len(right) == 6
    for level, shown in right.items():
        assert len({each.level for each in shown} - set(right)) == 8
        assert [each.level for each in wrong[level]] == [each.level for each in shown]
        assert {(each.task, each.success) for each in shown} == {("rules-goal-validation-7", True)}
        assert {(each.task, each.success) for each in wrong[level]} == {("rules-goal-validation-8", True)}


def test_each_seed_has_its_own_held_out_rules_and_only_those_that_were_trained_on_are_called_so():
    assert [rule.number for seed in (0, 1) for rule in RuleSpec.of(FEW, "cue", seed).rules] == [0, 1, 2, 3]
    known = [rule.task for seed in (1, 2) for rule in RuleSpec.of(FEW, "cue", seed, training_rules=3).rules]
    assert known == [f"rules-cue-train-{number}" for number in (2, 0, 1, 2)]


def test_a_batch_has_each_kind_equally_often_and_scores_all_episodes_but_the_demonstrations(settings, datasets):
    sampler = TrainingRun("transformer", settings, 0, TrainingSet(datasets)).sampler()
    index = sampler.mixture.index
    assert len(set(index["level"][index["task"] < 24].tolist())) == 24 * 14
    sequences = [sampler.read(draw) for step in range(50) for draw in sampler.draws(0, step)]
    assert all(len({e.task for e in each}) == 1 and len({e.level for e in each}) == 12 for each in sequences)
    assert np.mean(["hazard" in each[0].task for each in sequences]) == pytest.approx(0.5, abs=0.07)
    shots = set()
    for step in range(40):
        (batch,) = Batches(sampler, 0)[step][0]
        assert (batch.labels != PAD).sum() == batch.steps.query.sum()
        assert batch.steps.valid.sum() == sum(len(e) for each in sequences[8 * step :][:8] for e in each)
        shots |= set(((batch.steps.time == 0) & batch.steps.valid & ~batch.steps.query).sum(1).tolist())
    assert shots == set(range(9))


@pytest.mark.parametrize(("first", "things"), [(0, 3), (24 * 14, 2)])
def test_relabelling_is_alike_within_a_sequence_and_gives_only_monsters(datasets, first, things):
    sequence = list(map(Mixture(TrainingSet(datasets)).__getitem__, range(first, first + 12)))
    before, after = (
        np.concatenate([episode.steps["glyphs"] for episode in each]).ravel().tolist()
        for each in (sequence, with_monsters(sequence, np.random.default_rng(0)))
    )
    changes = {pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]}
    assert len(changes) == len(dict(changes)) == things
    assert max(dict(changes).values()) < 1144
    assert not {STONE, FLOOR, STAIRS_DOWN} & set(dict(changes))


@pytest.mark.parametrize("layers", [3, 5])
def test_play_gives_the_logits_of_training_and_no_scored_action_is_seen(settings, layers):
    torch.manual_seed(0)
    model, spec = replace(settings, layers=layers).build().eval(), RuleSpec.of(FEW, "cue", 0)
    first, second, *_ = spec.demonstrations(0).values()
    sequences = [first[:4], second[:1], second[1:4]]
    steps = Steps.of_sequences(sequences)
    with torch.no_grad():
        logits = model(steps)
        assert torch.equal(logits, model(steps._replace(action=steps.action.masked_fill(steps.query, 0))))
        assert not torch.allclose(logits[0], model(steps._replace(action=(steps.action + 1) % 8))[0], atol=1e-3)
    agent, env = agent_of(model), (task := RuleTask(spec.rules[0].task)).make(0.0)
    agent.start([Context(task, each[:-1], np.random.default_rng(0), env) for each in sequences])
    for places in ([0, 1, 2], [2]):
        played = agent.logits({place: env.reset(seed=sequences[place][-1].level)[0] for place in places})
        torch.testing.assert_close(played, torch.stack([logits[at][steps.query[at]][0] for at in places]))


@pytest.mark.slow
def test_the_model_learns_to_walk_to_an_object_that_it_never_trained_on(settings, datasets, tmp_path):
    settings = replace(settings, steps=200, relabelled_glyphs=1.0, temperature=0.0)
    TrainingRun("transformer", settings, 0, TrainingSet(datasets[:1])).write(tmp_path / "model", "key")
    found = successes(trained_model(tmp_path / "model"), RuleSpec.of(replace(FEW, rules=3, levels=10), "goal", 0))
    assert found["other_levels"] >= 0.8
    assert found["none"] <= 0.55
    assert found["wrong_rule"] <= 0.15


def test_evaluate_takes_a_rule_and_demonstrations_of_other_levels():
    options = {"shots": [0, 2], "episodes": 1, "sticky": 0.0, "demonstrations": "other_levels"}
    success = unseen.evaluate("script", "rules-goal-test-4-hall", range(12), **options).groupby("shots")["success"]
    assert success.mean()[0] < 0.7
    assert success.mean()[2] == 1


def test_one_command_scores_a_users_agent_and_replaces_only_its_own_table(root, tmp_path, monkeypatch, capsys):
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
    assert main(["rules", "--agent", "script", "--seeds", "0", "--out", "mine.csv"]) == 0
    assert set(pd.read_csv("mine.csv")["agent"]) == {"script"}
    assert main(["rules", "--agent", "script", "--out", "params.yaml"]) != 0
    assert (tmp_path / "params.yaml").read_text() == text


def test_a_stored_checkpoint_gives_the_logits_that_it_gave(root):
    model, task = trained_model(root / "tests/samples/version-2/objects").load(), RuleTask("rules-goal-test-0")
    with task.make(0.0) as env:
        steps = Steps.of_sequences([[record(task, env, level, 0) for level in range(3)]])
    assert model(steps)[steps.query][0, :3].tolist() == pytest.approx([0.5379, 0.1002, 0.2857], abs=1e-3)


def test_replace_reaches_the_model_the_data_and_the_evaluation(base):
    changed = base.replace(steps=7, training_shots=1, training_rules=2, episodes=9, shots=[3], kinds=["cue"])
    assert (changed.model.steps, changed.model.shots, changed.data.rules, changed.data.episodes) == (7, 1, 2, 9)
    assert (changed.evaluation.shots, changed.kinds) == ((3,), ("cue",))
    assert base.replace(**base.settings()) == base
    assert base.replace(steps=7).replace(agent="unseen").model == replace(base.workspace.params.rules.unseen, steps=7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agent": "scrpt"}, "unknown agent 'scrpt'.*script"),
        ({"layout": "hal"}, "unknown layout 'hal'.*hall"),
        ({"kinds": ["colour"]}, "unknown kind 'colour'"),
        ({"training_rules": 5}, "episodes should be at least 15"),
        ({"agent": "unseen", "mlp_ratio": 2}, "unknown setting 'mlp_ratio'"),
    ],
)
def test_a_bad_setting_is_named(base, changes, message):
    with pytest.raises(UnseenError, match=message):
        base.replace(**changes)


@pytest.mark.slow
def test_a_sweep_gives_keyed_rows_and_its_data_and_scripts_depend_on_no_model(base):
    base = base.replace(kinds=["goal"])
    rows = sweep(base, agent=["transformer", "unseen", "script"])
    assert list(rows) == [*COLUMNS, "key"]
    assert rows.groupby("key")["agent"].agg(list).sort_values().tolist() == [
        [agent] * 3 for agent in ("script", "transformer", "unseen")
    ]
    (collection,), (scripted,) = base._datasets.values(), base.replace(agent="script")._runs.values()
    for run, has_model in ((collection, False), (scripted, False), (base.training, True)):
        modules = described(run)[1].modules
        assert any(name.endswith("rules.model") for name in modules) == has_model
        assert not any("route_follower" in name for name in modules)
