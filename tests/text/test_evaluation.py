import weakref

import numpy as np
import pandas as pd
import pytest
import torch

import unseen
from unseen.cli.main import main
from unseen.config.custom import load_class
from unseen.errors import UnseenError
from unseen.text.custom import CustomAgent
from unseen.text.play import evaluate

GAME = "twc-easy-test-0"


class First:
    def act(self, turn, rng):
        return turn.commands.index(min(turn.commands))


def test_a_transcript_replays_to_its_score_and_more_episodes_keep_the_first(twc_outside):
    rows = unseen.evaluate_text("no_repeat", GAME, episodes=3)
    assert rows[:2].equals(unseen.evaluate_text("no_repeat", GAME, episodes=2))
    assert rows["transcript"].nunique() == 3 and rows["score"].max() > 0
    env = unseen.envs.make(GAME)
    for row in rows.itertuples():
        opening, *moves = row.transcript.split("\n> ")
        assert opening == env.reset()[0]
        for command, answer in (move.split("\n") for move in moves):
            observation, *_, info = env.step(command)
            assert observation == answer
        assert (row.score, row.max_score, row.moves) == (info["score"], info["max_score"], info["moves"])


def test_a_class_is_built_once_and_trained_and_an_instance_is_left_as_it_is(twc_outside):
    calls = []

    class Learner(First):
        def __init__(self):
            calls.append("built")

        def train(self, games, episodes, rng):
            calls.append(len(games))

    played = [unseen.evaluate_text(each, GAME, step_limit=2) for each in (Learner, Learner())]
    assert calls == ["built", "built", 5]
    assert played[0].equals(played[1]) and played[0][["agent", "moves"]].to_numpy().tolist() == [["Learner", 2]] * 5


def test_one_copy_is_alive_at_a_time_and_it_shares_a_network_in_eval_mode(open_games):
    alive, seen = weakref.WeakSet(), set()

    class Large:
        def __init__(self):
            self.parts = {"fixed": [torch.nn.Linear(2, 2).eval()], "learning": torch.nn.Linear(2, 2)}

        def act(self, turn, rng):
            alive.add(self)
            fixed, learning = self.parts["fixed"][0].weight, self.parts["learning"].weight
            seen.add((len(alive), fixed is agent.parts["fixed"][0].weight, learning is agent.parts["learning"].weight))
            return 0

    evaluate(CustomAgent(agent := Large()), open_games("hard", [0, 1, 2]), 2, 0)
    assert seen == {(1, True, False)}


def test_an_agent_cannot_carry_what_it_learns_into_the_next_episode(open_games):
    class Learner(torch.nn.Linear):
        def act(self, turn, rng):
            torch.nn.init.zeros_(self.weight)
            return 0

    with pytest.raises(UnseenError, match="changed the weights of a network in eval mode"):
        evaluate(CustomAgent(Learner(2, 2).eval()), open_games("hard", [0]), 2, 0)


def test_substitution_reaches_the_agent_and_needs_no_paraphraser(twc_outside, monkeypatch):
    monkeypatch.setattr("unseen.text.hub.revision", None)
    monkeypatch.setattr("unseen.text.evaluation.substitute", lambda phrase, rate: phrase.upper())
    read = []

    class Reader(First):
        def act(self, turn, rng):
            read.append(min(turn.commands))
            return super().act(turn, rng)

    row = unseen.evaluate_text(Reader, GAME, 1, "substitution", 1).iloc[0]
    assert read[0].isupper() and f"\n> {read[0].lower()}\n" in row["transcript"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agent": "randon"}, "Did you mean 'random'"),
        ({"agent": object()}, r"object should define `act\(self, turn, rng\)`"),
        ({"agent": pd.Series}, "Series should define"),
        ({"game": "zork"}, "Did you mean 'zork1'"),
        ({"game": None}, "game should be a name"),
        ({"episodes": 0}, "episodes"),
        ({"step_limit": 0}, "step_limit"),
        ({"perturbation": "paraphrased"}, "Did you mean 'paraphrase'"),
    ],
)
def test_a_bad_argument_is_named(twc_outside, changes, message):
    with pytest.raises(UnseenError, match=message):
        unseen.evaluate_text(**{"agent": "random", "game": GAME} | changes)


def test_the_command_writes_the_rows_of_the_function(twc_outside):
    command = ["evaluate-text", "--agent", "random", "--game", GAME, "--episodes", "2", "--step-limit", "3"]
    assert main([*command, "--out", "played.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("played.csv"), unseen.evaluate_text("random", GAME, 2, step_limit=3))


@pytest.mark.slow
def test_the_prompted_model_reads_its_prompt_and_plays(root, twc_outside):
    agent = load_class(f"{root}/custom/prompted.py:Prompted", "act")()
    commands = ("open the fridge", "take the hat", "go north")
    for place, command in enumerate(commands):
        assert np.argmax(agent.likelihoods(f"Repeat this: {command}", commands)) == place
    row = unseen.evaluate_text(agent, GAME, episodes=1, step_limit=2).iloc[0]
    assert (row["moves"], agent.sent) == (2, [])
