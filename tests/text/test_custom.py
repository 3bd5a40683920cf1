import textwrap

import numpy as np
import pytest
import torch

from unseen.config.loading import replace_settings
from unseen.errors import UnseenError
from unseen.text.custom import CustomAgent, TrainingGame
from unseen.text.encoders import Frozen
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.play import Random, mean_outcome, play
from unseen.text.training import Trainer
from unseen.text.twc.settings import check_custom


@pytest.fixture
def write(tmp_path):
    def source(body):
        (tmp_path / "mine.py").write_text("class Mine:\n" + textwrap.indent(body, "    "))
        return f"{tmp_path}/mine.py:Mine"

    return source


def test_the_example_agent_learns_from_its_training_games(root, open_games):
    agent, games = CustomAgent(f"{root}/custom/word_overlap.py:WordOverlap"), open_games("easy", range(5))
    agent.train(games, 10, 50, np.random.default_rng(0))
    learned, chance = (
        mean_outcome(play(each, open_games("easy", [*range(5)] * 4), 50, np.random.default_rng(0)))["score"]
        for each in (agent, Random())
    )
    assert learned > chance + 0.2


def test_each_episode_starts_from_the_trained_agent(write, open_games):
    agent = CustomAgent(write("moves = -1\ndef act(self, turn, rng):\n    self.moves += 1\n    return self.moves"))
    chosen = []
    for _ in range(2):
        games, random = open_games("hard", [0, 1]), np.random.default_rng(0)
        play(agent, games, 2, random, watch=lambda views, choices, after: chosen.append(choices))
    assert chosen == [[0, 0], [1, 1]] * 2


def test_a_training_game_shows_only_turns_and_keeps_to_the_budget(open_games):
    game = TrainingGame(open_games("hard", [0])[0], episodes=1, steps=2, order=np.random.default_rng(0))
    turns = [game.reset(), game.step(0), game.step(0)]
    assert [turn.done for turn in turns] == [False, False, True]
    assert [name for name in dir(game) if not name.startswith("_")] == ["reset", "step"]
    with pytest.raises(UnseenError, match="episode is over"):
        game.step(0)
    with pytest.raises(UnseenError, match=r"twc\.episodes"):
        game.reset()


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("turn.commands[0]", "should choose an index"),
        ("-1", "chose -1"),
        ("1 / 0", r"Mine failed at line 3 of mine\.py: ZeroDivisionError"),
    ],
)
def test_a_faulty_agent_is_named(write, open_games, result, message):
    agent = CustomAgent(write(f"def act(self, turn, rng):\n    return {result}"))
    with pytest.raises(UnseenError, match=message):
        play(agent, open_games("easy", [0]), 1, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("key", "name", "body", "message"),
    [
        ("agents", "hash", "def act(self, turn, rng): ...", r"twc\.agents\.hash: .* already uses"),
        ("agents", "unseen", "def act(self, turn, rng): ...", "already uses"),
        ("agents", "mine", "def act(self, turn): ...", r"act\(self, turn, rng\)"),
        ("agents", "mine", "def act(self, turn, rng): ...\ndef train(self): ...", r"train\(self, games"),
        ("agents", "mine", "def act(self, turn, rng): ...\ndef __init__(self, size): ...", r"__init__\(self\)"),
        ("finetuning.regularizers", "lora", "def penalty(self, *all): ...", "already uses"),
        ("finetuning.regularizers", "mine", "pass", r"regularizers\.mine: .* a method `penalty`"),
    ],
)
def test_a_bad_entry_is_refused_before_any_work(smoke, write, key, name, body, message):
    with pytest.raises(UnseenError, match=message):
        check_custom(replace_settings(smoke.twc, **{key: {name: write(body)}}))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("0.5", "one number, not float"),
        ("vectors", r"shape \(1, 2\)"),
        ("pretrained.sum()", "no gradient"),
        ("vectors.sum() / 0", "should be finite"),
    ],
)
def test_a_faulty_penalty_is_named(write, monkeypatch, result, message):
    class Linear:
        def __init__(self, source, quick):
            self.model = torch.nn.Linear(1, 2)
            self.model.get_input_embeddings = lambda: None

        def __call__(self, phrases):
            return [self.model(torch.ones(1, 1))]

    monkeypatch.setattr("unseen.text.finetuning.language_model", Linear)
    source = write(f"def penalty(self, vectors, pretrained, model):\n    return {result}")
    tuned = Tuned("", True, Tuning(1e-4, 1, 1, 1, regularizer=source))
    tuned(["hat"])
    with pytest.raises(UnseenError, match=message):
        tuned.penalty(lambda phrases: [torch.ones(1, 2)], torch.ones(2))


@pytest.mark.slow
def test_the_example_regularizer_holds_the_encoder(root, smoke, open_games, cache, minilm):
    pretrained, probe = Frozen(minilm, True, cache), ["take fork", "sofa", "You put the mop on the bench"]

    def moved(regularizer):
        tuned = Tuned(minilm, True, Tuning(1e-4, 1, 8, 2, regularizer=regularizer))
        list(Trainer(lambda: open_games("easy", [0]), smoke.twc.agent, 0, pretrained, tuned).rounds(4, 6))
        with torch.no_grad():
            return (torch.cat(tuned(probe)) - torch.cat(pretrained(probe))).norm()

    assert 0 < moved(f"{root}/custom/cosine_regularizer.py:Cosine") < 0.7 * moved("")
