import itertools

import numpy as np
import pandas as pd

from unseen.envs.text_game import Turn
from unseen.text.jericho.associations import Associations


def turn(description, observation="", reward=0):
    return Turn(observation, description, "", (), reward, False)


def test_words_of_a_rewarded_state_are_paired_and_matched_with_words_of_none():
    associations = Associations()
    associations.add(turn("The nest."), "go", turn("", "An egg!", reward=5))
    associations.add(turn("A cave."), "go", turn("", "A troll."))
    assert associations.counts() == {"nest": 1, "egg": 1, "cave": 1, "troll": 1}

    def at(*degrees):
        return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 1)

    pairs = associations.pairs(at(0, 180, 100, 280), at(0, 10, 180, 190), np.random.default_rng(0))
    assert {(each["word"], each["partner"]) for each in pairs} == {("nest", "egg"), ("egg", "nest")}
    (nest,) = (each for each in pairs if each["word"] == "nest")
    ranks = [nest[f"{role}_{when}"] for role in ("partner", "match") for when in ("before", "after")]
    assert (nest["match"], ranks) == ("cave", [3, 1, 2, 3])


def test_the_positive_control_draws_a_rewarded_states_words_together_though_nothing_else_moved():
    associations, random = Associations(), np.random.default_rng(0)
    words = ["".join(each) for each in itertools.product("bcdg", "aiou", "kpxz")]
    associations.add(turn(" ".join(words[:8])), "go", turn("", reward=5))
    associations.add(turn(" ".join(words[8:])), "go", turn(""))
    vectors = random.standard_normal((len(associations.counts()), 100))
    ranks = np.log2(pd.DataFrame(associations.pairs(vectors, vectors, random)).select_dtypes(int)).mean()
    assert ranks["partner_after"] == ranks["partner_before"] > ranks["partner_planted"] + 1
    assert abs(ranks["match_planted"] - ranks["match_before"]) < 0.5


def test_the_positive_control_is_larger_than_the_margin_in_a_state_of_many_words():
    associations, random = Associations(), np.random.default_rng(0)
    words = ["".join(each) for each in itertools.product("bcdgj", "aiouy", "kpxz", "jq")]
    associations.add(turn(" ".join(words[:40])), "go", turn("", reward=5))
    associations.add(turn(" ".join(words[40:])), "go", turn(""))
    vectors = random.standard_normal((len(associations.counts()), 20))
    ranks = np.log2(pd.DataFrame(associations.pairs(vectors, vectors, random)).select_dtypes(int)).mean()
    assert ranks["match_planted"] - ranks["partner_planted"] > ranks["match_after"] - ranks["partner_after"] + 0.5


def test_with_no_reward_there_are_no_pairs():
    associations = Associations()
    associations.add(turn("A cave."), "go", turn("", "A troll."))
    assert associations.pairs(np.eye(2), np.eye(2), np.random.default_rng(0)) == []
