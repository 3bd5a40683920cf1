from dataclasses import replace

import numpy as np
import pytest

from unseen.config.loading import PROFILES, load_params
from unseen.config.seeds import SPLITS, seed_levels
from unseen.errors import UnseenError
from unseen.in_context.minihack import headline
from unseen.in_context.minihack.headline import check_headline
from unseen.in_context.minihack.scripts import SCRIPTS
from unseen.in_context.minihack.study import check_minihack

GRU, FOLLOWER = "custom/gru_model.py:GruModel", "custom/follower.py:Follower"
MAZE = "MiniHack-MazeWalk-15x15-v0"


def test_the_headline_plays_every_script_and_trains_only_the_transformer_unless_asked(smoke):
    assert set(headline.BASELINES) == set(SCRIPTS)
    assert list(smoke.headline.recipes) == ["transformer"]
    assert list(replace(smoke.headline, also_trained=("paper",)).recipes) == ["transformer", "paper"]


def test_a_users_agents_and_models_may_have_names_of_their_own(smoke, root, monkeypatch):
    monkeypatch.chdir(root)
    assert check_headline(replace(smoke.headline, agents={"mine": FOLLOWER}, models={"gru": GRU})) is None


@pytest.mark.parametrize("profile", PROFILES)
def test_train_validation_and_test_levels_are_disjoint(root, profile):
    params = load_params(root / "params.yaml", profile)
    blocks = [SPLITS["train"][: params.headline.data.levels]] + [
        seed_levels(split, seed) for split in ("validation", "test") for seed in (*params.seeds, 999)
    ]
    levels = np.concatenate(blocks)
    assert len(set(levels)) == len(levels) == params.headline.data.levels + 2000 * (len(params.seeds) + 1)
    check_headline(params.headline)
    check_minihack(params.minihack)


def test_a_test_task_cannot_enter_training(smoke):
    data = replace(smoke.headline.data, tasks=("MiniHack-MultiRoom-N6-v0", MAZE))
    with pytest.raises(UnseenError, match=f"{MAZE} is also in headline.data.tasks"):
        check_headline(replace(smoke.headline, data=data))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": {"random": FOLLOWER}}, "agents.random: one of our agents"),
        ({"agents": {"homing": FOLLOWER}}, "agents.homing: one of our agents"),
        ({"agents": {"transformer": FOLLOWER}}, "agents.transformer: one of our agents"),
        ({"models": {"transformer": GRU}}, "models.transformer: one of our agents"),
        ({"models": {"mine": GRU}, "agents": {"mine": FOLLOWER}}, "both have this name"),
        ({"models": {"gru": "custom/gru_model.py"}}, "models.gru: .* should name a file and a class"),
        ({"models": {"gru": FOLLOWER}}, "models.gru: .* no class Follower with a method `forward`"),
    ],
)
def test_a_bad_entry_is_refused_by_its_key(smoke, root, monkeypatch, changes, message):
    monkeypatch.chdir(root)
    with pytest.raises(UnseenError, match=message):
        check_headline(replace(smoke.headline, **changes))
