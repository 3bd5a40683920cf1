"""The tasks with a hidden rule, in the real game."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

from unseen.config.seeds import SPLITS
from unseen.envs import make
from unseen.envs.minihack_env import MiniHackEnv
from unseen.errors import UnseenError
from unseen.extras.rules.catalogue import Rule, rule_count
from unseen.extras.rules.drawing import draw
from unseen.extras.rules.levels import cells_in
from unseen.extras.rules.names import LAYOUTS, RULE_KINDS
from unseen.extras.rules.task import RuleTask
from unseen.extras.rules.templates import template_of
from unseen.extras.rules.things import glyph_of, objects
from unseen.in_context.demonstrations import record

EVERY = list(itertools.product([*RULE_KINDS, "custom/landmark.py:Landmark"], [*LAYOUTS, "custom/pillars.py:Pillars"]))


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[key], other[key]) for key in one)


def succeeds(env, level, actions):
    env.reset(seed=level)
    for action in actions:
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            break
    return info["success"]


@pytest.mark.parametrize(("kind", "layout"), EVERY)
def test_neither_the_screen_nor_the_levels_number_gives_the_rule_away(kind, layout, root, monkeypatch):
    """A level is the same under each rule of a family, in all that an agent gets. Yet no play wins under two of them.

    So with no demonstration, whatever an agent does at the start is wrong under all but one.
    """
    monkeypatch.chdir(root)
    tasks = list(map(RuleTask.of, Rule(kind, "test", 3, layout).members))
    envs = [task.make(0.0) for task in tasks]
    assert len(envs) == (3 if kind in ("goal", "cue") else 2)
    screens = set()
    for level in SPLITS["test"][:8]:
        (first, info), *others = (env.reset(seed=level) for env in envs)
        assert all(same(first, observation) and info == other for observation, other in others)
        screens.add(first["glyphs"].tobytes())
        plays = [record(task, env, level, 0).steps["action"].tolist() for env, task in zip(envs, tasks, strict=True)]
        assert [[succeeds(env, level, play) for env in envs] for play in plays] == np.eye(len(envs)).tolist()
    assert len(screens) > 5


@pytest.mark.parametrize("kind", ["goal", "hazard", "cue"])
def test_the_screen_stays_the_same_under_two_rules_until_the_episode_ends(kind):
    one, other = make(Rule(kind, "test", 0).task), make(Rule(kind, "test", 0).sibling.task)
    rng, compared = np.random.default_rng(0), 0
    for level in range(10):
        one.reset(seed=level), other.reset(seed=level)
        ended = False
        while not ended:
            action = int(rng.integers(8))
            (seen, _, *ends, _), (also, _, *other_ends, _) = one.step(action), other.step(action)
            assert same(seen, also)
            ended, compared = any(ends + other_ends), compared + 1
    assert compared > 20


@pytest.mark.parametrize("kind", RULE_KINDS)
def test_no_permutation_object_or_terrain_is_in_two_splits(kind):
    rules = {split: [Rule(kind, split, number) for number in range(rule_count(kind, split))] for split in SPLITS}
    things = [{thing for rule in each for thing in rule.family} for each in rules.values()]
    assert all(things)
    assert len(set().union(*things)) == sum(map(len, things))
    assert all(len({rule.secret for rule in each}) == len(each) for each in rules.values())


def test_every_object_and_terrain_shows_as_its_glyph():
    names = list(objects())
    families = [("goal", tuple(names[first : first + 12])) for first in range(0, len(names), 12)]
    families += [
        ("hazard", Rule("hazard", split, number).family)
        for split, number in (("validation", 0), *itertools.product(("train", "test"), (0, 4)))
    ]
    for kind, family in families:
        with MiniHackEnv(kind, des_file=template_of(kind, "room", family), autopickup=False) as env:
            for level in range(3):
                glyphs = env.reset(seed=level)[0]["glyphs"]
                assert [name for name in family if glyph_of(name) not in glyphs] == []


def test_an_action_moves_as_the_permutation_says():
    rule, steps = Rule("controls", "test", 0), [(0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    env = make(rule.task)
    level = next(each for each in range(99) if tuple(env.reset(seed=each)[0]["blstats"][:2]) == (38, 11))
    for action, move in enumerate(rule.moves):
        env.reset(seed=level)
        assert tuple(env.step(action)[0]["blstats"][:2] - (38, 11)) == steps[move]


@pytest.mark.parametrize("kind", ["controls", "goal"])
def test_the_test_layouts_have_more_objects_and_other_walls_than_any_training_room(kind):
    def facts(layout):
        for number in range(60):
            level = draw(rule := Rule(kind, "train", number, layout), number)
            walls = cells_in(level.plan, "|")
            corner = any({(x - 1, y), (x + 1, y)} & {*walls} and {(x, y - 1), (x, y + 1)} & {*walls} for x, y in walls)
            yield sum(name in objects() and name not in rule.family for name in level.things.values()), corner

    assert set(facts("varied")) == {(count, False) for count in range(4)}
    assert set(facts("cluttered")) == {(count, False) for count in (4, 5, 6)}
    assert set(facts("walled")) == {(0, True)}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("class Mine(Layout):\n def plan(self, rng): return ['.......'] * 3", "at most 6 cells"),
        ("class Mine(Layout):\n def plan(self, rng): return ['...', '..']", "equally long rows"),
        ("class Mine(Layout):\n def plan(self, rng): return ['..']", "none of 5,000 levels could be played"),
        ("class Mine:\n def plan(self, rng): return ['...'] * 3", "should be a subclass"),
        ("class Mine(Goal):\n def families(self, split): return [('apple', 'pear')]", "is in two splits"),
        ("class Mine(Goal):\n def furnish(self, level, family): level.put('aple')", "no object or terrain 'aple'"),
    ],
)
def test_a_fault_in_a_users_kind_or_layout_is_named(tmp_path, body, message):
    imports = "from unseen.extras.rules.kinds import Goal\nfrom unseen.extras.rules.layouts import Layout\n"
    (tmp_path / "mine.py").write_text(imports + body)
    source = f"{tmp_path}/mine.py:Mine"
    rule = Rule(source, "test", 0) if "Goal" in body else Rule("goal", "test", 0, source)
    with pytest.raises(UnseenError, match=message):
        RuleTask.of(rule).make(0.0)


def test_an_episode_is_cut_after_ten_steps():
    env = make("rules-hazard-test-0")
    env.reset(seed=0)
    assert [env.step(3)[2:4] for _ in range(10)] == [(False, False)] * 9 + [(False, True)]  # West is away from it.
    with pytest.raises(gym.error.ResetNeeded):
        env.step(3)


def test_an_artifact_does_not_kill_the_player_who_reaches_it():
    """One silver saber in 20 is an artifact, which blasts a rogue who picks it up."""
    rules = (Rule("goal", split, number) for number in range(999) for split in SPLITS)
    task = next(rule.task for rule in rules if rule.secret[0] == "silver saber")
    with make(task) as env:
        assert all(record(RuleTask(task), env, level, 0).success for level in range(200))


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("rules-goal", "like rules-goal-test-0"),
        ("rules-colour-test-0", "controls, goal, hazard, cue"),
        ("rules-goal-test-01", "like rules-goal-test-0"),
        ("rules-hazard-test-6", "are 0 to 5"),
    ],
)
def test_a_wrong_id_is_explained(task, message):
    with pytest.raises(UnseenError, match=message):
        make(task)
