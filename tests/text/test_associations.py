import numpy as np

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


def test_with_no_reward_there_are_no_pairs():
    associations = Associations()
    associations.add(turn("A cave."), "go", turn("", "A troll."))
    assert associations.pairs(np.eye(2), np.eye(2), np.random.default_rng(0)) == []
