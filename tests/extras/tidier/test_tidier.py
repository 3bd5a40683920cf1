import numpy as np
import pandas as pd
import pytest

from unseen.config.loading import load_params
from unseen.extras.tidier.agent import Memory, Tidier, Weights, gather
from unseen.fingerprints import code_of
from unseen.text.encoders import Frozen
from unseen.text.play import NoRepeat, mean_outcome, play


@pytest.fixture(scope="module")
def train(root, open_games, cache):
    settings = load_params(root / "params.yaml", "laptop").twc.unseen
    weights = Weights(settings.discount, settings.patience, settings.analogy)

    def trained(source, remembers=True):
        encoder, random = Frozen(source, True, cache), np.random.default_rng(0)
        return Tidier(gather(open_games("hard", range(5)), 20, 50, encoder, random), weights, remembers)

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


@pytest.mark.parametrize(
    "agent", ["extras.tidier.agent", "extras.explorer.agent", "text.training", "text.custom", "text.play"]
)
def test_no_agent_can_import_the_answer_key(agent):
    """Only code that sets up the games may import the house, the catalogue or an engine, by any route."""
    imported = code_of(f"unseen.{agent}").modules
    assert "unseen.envs.text_game" in imported
    assert not [name for name in imported if ".twc" in name]


@pytest.mark.slow
def test_its_notebook_draws_from_its_own_table_or_from_those_of_an_earlier_release(run_notebook):
    agents = ["random", "no_repeat", "unseen", "unseen_no_lm", "unseen_no_memory"]
    levels = [[0, 1], agents, ["easy"], ["valid", "test", "held_out"], ["none", "paraphrase", "substitution"]]
    rows = pd.MultiIndex.from_product(levels, names=["seed", "agent", "difficulty", "split", "perturbation"])
    rows = rows.to_frame(index=False).assign(moves=9, episodes=5, games="benchmark")
    rows["score"] = np.where(rows["agent"] == "unseen", 0.95, 0.5) - 0.1 * (rows["perturbation"] == "paraphrase")
    held_out = rows["split"] == "held_out"
    for tables in ({"twc_unseen": rows}, {"twc_unseen": None, "twc": rows[~held_out], "twc_generated": rows[held_out]}):
        ran = run_notebook("extras/03_tidier", tables)
        assert ran["targets"]["met"].tolist() == ["yes", "no", "no", "no", "yes"]
        assert ran["components"].loc["unseen_no_lm", ("test games", "easy")] == "0.500 [0.500, 0.500]"
