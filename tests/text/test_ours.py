import ast

import numpy as np
import pytest

from unseen.config.loading import load_params
from unseen.provenance import PACKAGE
from unseen.text.encoders import Frozen
from unseen.text.ours import Memory, Unseen, gather
from unseen.text.play import NoRepeat, mean_outcome, play


@pytest.fixture(scope="module")
def train(root, open_games, cache):
    settings = load_params(root / "params.yaml", "laptop").twc.unseen

    def trained(source, remembers=True):
        encoder, random = Frozen(source, True, cache), np.random.default_rng(0)
        return Unseen(gather(open_games("hard", range(5)), 20, 50, encoder, random), settings, remembers)

    return trained


def score(agent, games, perturb=None):
    return mean_outcome(play(agent, games, 50, np.random.default_rng(0), perturb))["score"]


@pytest.mark.slow
def test_it_tidies_new_objects_and_needs_both_of_its_parts(train, open_games, minilm):
    games = open_games("hard", range(10, 20), held_out=True)
    whole = score(train(minilm), games)
    assert whole > 0.9
    for lesser in (train("hash"), train(minilm, remembers=False), NoRepeat()):
        assert score(lesser, games) < whole - 0.15


def test_it_does_not_depend_on_the_games_own_wording(train, open_games, minilm):
    others = {"put": "place", "take": "grab", "insert": "place", "examine": "inspect"}

    def perturb(command):
        verb, _, rest = command.partition(" ")
        return f"Please {others.get(verb, verb)} the {rest}."

    assert score(train(minilm), open_games("hard", range(10, 20), held_out=True), perturb) > 0.85


def test_it_never_repeats_a_failed_placing_or_takes_back_what_scored(train, open_games):
    log = []

    def watch(views, choices, after):
        log.append((views[0].commands[choices[0]], after[0].reward))

    play(train("hash"), open_games("medium", [11], held_out=True), 200, np.random.default_rng(0), watch=watch)
    placings = [command for command, _ in log if command.startswith(("put", "insert"))]
    assert len(placings) == len(set(placings)) > sum(reward for _, reward in log) >= 2
    for step, (command, reward) in enumerate(log):
        thing = command.split(" ", 1)[1].split(" on ")[0].split(" into ")[0]
        assert not (reward and any(later.startswith(f"take {thing}") for later, _ in log[step:]))


def test_a_command_that_hid_others_is_its_own_undoing_when_both_read_the_same():
    memory, commands = Memory(), ["use the drier", "take the sock from the drier"]
    memory.recall(commands, [None] * 2, np.zeros(2), np.array([0.0, 0.9]), 0)
    memory.chose(0, None)
    tries, leads = memory.recall(commands[:1], [None], np.zeros(1), np.zeros(1), 0)
    assert (tries.tolist(), leads.tolist()) == ([1], [1.0])


def test_no_agent_can_import_the_answer_key():
    """Only code that sets up the games may import the house, the catalogue or an engine."""
    agents = [path for path in (PACKAGE / "text").rglob("*.py") if path.parent.name != "twc"]
    agents = [path for path in agents if path.name not in ("forecast.py", "transfer.py", "results.py")]
    nodes = [node for path in agents for node in ast.walk(ast.parse(path.read_text()))]
    imported = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    assert "from unseen.envs.text_game import TextGame" in imported
    assert not [line for line in imported if "household" in line or "twc" in line or ".in_context" in line]
