import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unseen.text.substitution import sense, substitute, substitutes


def test_substitutes_are_wordnets_synonyms_and_hypernyms():
    assert substitutes("sofa") == ["couch", "lounge"]
    assert substitutes("cardigan") == ["jumper", "sweater"]
    assert substitutes("close", "v") == ["shut"]
    assert substitutes("qwzx") == []


@pytest.mark.parametrize(
    ("word", "context", "expected"),
    [("pipe", "tobacco", "pipe.n.01"), ("pipe", "water", "pipe.n.02"), ("cap", "bottle top", "cap.n.02")],
)
def test_the_other_words_of_a_phrase_choose_a_words_sense(word, context, expected):
    assert sense(word, "n", frozenset(context.split())).name() == expected


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("take shoes", "get hold of shoes"),  # Not "act", nor "position".
        ("a chest of drawers", "a dresser"),  # Not "chest of underpants".
        ("the kitchen cupboard", "the kitchen closet"),  # Not "room closet".
        ("a rotten apple on the right", "a rotten apple on the right"),  # Neither "lousy", nor "right field".
        ("pick up lamp", "pick up lamp"),
        ("go in", "go in"),
    ],
)
def test_a_word_is_replaced_only_in_the_sense_that_it_has(phrase, expected):
    assert substitute(phrase, 1.0) == expected


def test_substitution_has_its_rate_and_always_changes_a_word():
    phrases = [f"{number} " + " on the ".join(["sofa"] * 8) for number in range(300)]
    assert np.mean([substitute(phrase, 0.5).count("sofa") for phrase in phrases]) == pytest.approx(4, abs=0.3)
    assert {substitute(phrase, 0.0).count("sofa") for phrase in phrases} == {7}
    assert {substitute(phrase, 1.0).count(" on the ") for phrase in phrases} == {7}


@given(st.lists(st.sampled_from(["take", "red", "sofa", "trash", "can", "on", "You", "7", "é", "-"])).map(" ".join))
def test_whatever_is_not_a_word_stays(phrase):
    assert [substitute(phrase, 1.0).count(each) for each in "7é"] == [phrase.count(each) for each in "7é"]
