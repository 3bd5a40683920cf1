from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unseen.envs.text_game import Turn
from unseen.text import perturbations
from unseen.text.perturbations import Paraphraser, Perturbations
from unseen.text.play import NoRepeat, Random, View, phrases_of, play
from unseen.text.twc import experiment


def test_phrases_are_sentences_and_listed_items():
    assert phrases_of("You are carrying: a red onion, some salt and an egg.") == (
        "You are carrying",
        "a red onion",
        "some salt",
        "an egg",
    )
    assert phrases_of("-= Kitchen =- You put the pan on the stove. Done!", 2) == (
        "Kitchen",
        "You put the pan on the stove",
    )


@given(st.text())
def test_any_text_has_a_phrase(text):
    assert 1 <= len(phrases_of(text, 2)) <= 2


def test_the_paraphraser_changes_most_commands_and_keeps_their_things(smoke, tmp_path):
    perturb = Paraphraser(smoke.twc.paraphrase, tmp_path)
    things = ["red onion", "patio chair", "scarf", "towel"]
    pairs = [(thing, f"{verb} {thing}") for thing in things for verb in ("drop", "examine")]
    written = {command: perturb.memo.get([command])[0].decode() for _, command in pairs}  # Before any is dropped.
    assert np.mean([written[command].lower().strip(" .") != command for _, command in pairs]) > 0.7
    assert np.mean([thing in written[command] for thing, command in pairs]) > 0.7
    assert np.mean([perturb(command).lower().strip(" .") != command for _, command in pairs]) >= 0.5
    assert all(thing in perturb(command) for thing, command in pairs)


@pytest.mark.parametrize(
    ("phrase", "written", "kept"),
    [
        ("take teapot from wardrobe", "A woman takes a teapot from her wardrobe.", True),
        ("insert towel into shower", "A man is putting the towel in a shower.", True),
        ("put hat on sofa", "Place the hat onto the couch.", True),
        ("take clean brown shirt", "A man is taking a dirty brown shirt.", False),
        ("insert cup into cutlery drawer", "A woman inserts a cup into a drawer.", False),
        ("put pan on plate", "A man puts a plate on a pan.", False),
        ("put pan on stove", "A man puts a pan in a stove.", False),
        ("open door", "A man is not opening the door.", False),
        ("open door", "A man is closing the door.", False),
        ("On the bed is", "A woman is sleeping on a bed.", False),
    ],
)
def test_a_paraphrase_that_says_something_else_is_dropped(smoke, tmp_path, phrase, written, kept):
    perturb = Paraphraser(smoke.twc.paraphrase, tmp_path)
    perturb.memo = SimpleNamespace(get=lambda phrases: [written.encode()])
    assert perturb(phrase) == (written if kept else phrase)


@pytest.mark.slow
@pytest.mark.parametrize("close", [perturbations._CLOSE, np.inf])
def test_a_paraphrase_is_the_same_alone_and_beside_a_longer_phrase(smoke, tmp_path, monkeypatch, close):
    """The first would run on past its own limit. With an infinite margin, each is decoded again alone."""
    monkeypatch.setattr(perturbations, "_CLOSE", close)
    settings = replace(smoke.twc.paraphrase, prompt="Write a long story about {text}")
    phrases = ["a hat", "a wet hoodie on the line"]
    batched, alone = (Paraphraser(settings, tmp_path / name) for name in ("batched", "alone"))
    batched.memo.fill(phrases)
    assert batched.memo.get(phrases) == [alone.memo.get([each])[0] for each in phrases]


def test_the_notebook_measures_change_and_keeps_game_text_from_being_a_formula(run_notebook, monkeypatch):
    monkeypatch.setattr("unseen.text.twc.games.require_games", lambda study: SimpleNamespace(source="generated"))
    monkeypatch.setattr(experiment, "paraphrase_jobs", lambda study: {})
    monkeypatch.setattr(experiment, "perturbed_phrases", lambda study: {"commands": {"take hat", "=1+1"}})
    ways = {"paraphrase": lambda text: f"{text.title()}.", "substitution": lambda text: text.replace("take", "grab")}
    monkeypatch.setattr(Perturbations, "by", lambda self, name: ways[name])
    found = run_notebook("text/02_reword", recompute=True)
    assert found["shares"][["phrases_changed", "words_changed"]].to_numpy().tolist() == [[0, 0], [0.5, 0.25]]
    assert set(found["samples"]["original"]) == {"take hat", "'=1+1"}
    assert found["drawn"][["perturbation", "reworded"]].to_numpy().tolist() == [["substitution", "grab hat"]]
    assert found["drawn"]["keeps_meaning"].isna().all()  # No label is assumed.


def test_whole_texts_are_the_games_own_unless_they_are_perturbed():
    turn = Turn("You see a hat, and a cap.", "-= Hall =- It is dark.", "", ("look",), 0, False)
    assert (View(turn).observation, View(turn).description) == turn[:2]
    view = View(turn, str.upper)
    assert (view.observation, view.description, view.inventory) == ("YOU SEE. A HAT. A CAP.", "HALL. IT IS DARK.", "")


def test_the_agent_sees_perturbed_text_and_the_game_gets_the_original(open_games):
    games, seen = open_games("easy", range(3)), []
    plain = play(Random(), games, 50, np.random.default_rng(0))
    perturbed = play(
        Random(), games, 50, np.random.default_rng(0), str.upper, lambda views, *_: seen.extend(views.values())
    )
    assert perturbed == plain
    assert all(phrase == phrase.upper() for view in seen for text in (view.commands, *view.texts(2)) for phrase in text)


def test_no_repeat_tries_every_command_of_a_state_before_any_twice(open_games):
    agent, view = NoRepeat(), View(open_games("medium", [0])[0].reset())
    agent.start(np.random.default_rng(0))
    for _ in range(2):
        assert sorted(agent.act({0: view})[0] for _ in view.commands) == list(range(len(view.commands)))
