import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unseen.config.schema import Paraphrase
from unseen.text.perturbations import Paraphraser, substitute, substitutes
from unseen.text.play import NoRepeat, Random, View, phrases_of, play
from unseen.text.twc.evaluation import change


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


def test_substitutes_are_wordnets_synonyms_and_hypernyms():
    assert substitutes("sofa") == ["couch", "lounge", "seat"]
    assert "shut" in substitutes("close", verb=True)
    assert substitutes("in") == substitutes("qwzx") == []


def test_substitution_has_its_rate_and_always_changes_a_word():
    phrases = [f"{number} sofa sofa sofa sofa on the sofa sofa sofa sofa" for number in range(300)]
    assert np.mean([substitute(phrase, 0.5).count("sofa") for phrase in phrases]) == pytest.approx(4, abs=0.3)
    assert {substitute(phrase, 0.0).count("sofa") for phrase in phrases} == {7}
    assert all(" on the " in substitute(phrase, 1.0) for phrase in phrases)


def test_the_paraphraser_changes_most_commands_and_keeps_their_things(smoke, tmp_path):
    perturb = Paraphraser(Paraphrase("google/flan-t5-small", smoke.twc.paraphrase.prompt), tmp_path)
    things = ["red onion", "patio chair", "scarf", "towel"]
    pairs = [(thing, f"{verb} {thing}") for thing in things for verb in ("drop", "examine")]
    assert np.mean([change(command, perturb(command)) > 0 for _, command in pairs]) > 0.7
    assert np.mean([thing in perturb(command) for thing, command in pairs]) > 0.7


def test_a_copy_counts_as_no_change():
    assert change("take hat", "Take hat.") == 0
    assert change("take hat", "grab hat") == 0.5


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
