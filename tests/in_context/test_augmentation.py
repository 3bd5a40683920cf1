"""Each augmentation keeps a sequence consistent: what its episodes agreed on, they still agree on."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nle import nethack

from unseen.in_context.minihack.states import GLYPHS
from unseen.in_context.sampler import augmented, with_permuted_actions, with_relabelled_glyphs

OFF = {"relabelled_glyphs": 0.0, "permuted_actions": 0.0, "wrong_actions": 0.0}
sequences = given(level=st.integers(0, 50), seed=st.integers(0, 10**6))


def joined(sequence, *fields):
    return np.concatenate([episode.steps[name].ravel() for episode in sequence for name in fields])


def changed(before, after):
    return {name for name in before[0].steps if not np.array_equal(joined(before, name), joined(after, name))}


def renaming(before, after, *fields):
    """Old value -> new value, once it is checked that no old value has two."""
    pairs = set(zip(joined(before, *fields).tolist(), joined(after, *fields).tolist(), strict=True))
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


def test_the_count_of_glyphs_is_nethacks():
    assert GLYPHS == nethack.MAX_GLYPH + 1


@sequences
def test_one_permutation_renames_actions_and_labels_in_every_episode(dataset, level, seed):
    before = [dataset[3 * level], dataset[3 * level + 2]]
    after = with_permuted_actions(before, np.random.default_rng(seed))
    table = renaming(before, after, "action", "executed", "label")
    assert len(set(table.values())) == len(table) and set(table.values()) <= set(range(8))
    assert changed(before, after) == {"action", "executed", "label"}


@sequences
def test_one_table_relabels_glyphs_in_every_episode(dataset, level, seed):
    before = [dataset[3 * level], dataset[3 * level + 2]]
    after = with_relabelled_glyphs(before, np.random.default_rng(seed))
    assert all(0 <= glyph < GLYPHS for glyph in renaming(before, after, "glyphs").values())
    assert changed(before, after) <= {"glyphs"}


@sequences
def test_wrong_actions_are_shown_in_the_last_episode_alone_and_its_labels_stay_right(smoke, dataset, level, seed):
    before, settings = [dataset[3 * level], dataset[3 * level + 1]], smoke.headline.transformer
    after = augmented(before, replace(settings, **OFF | {"wrong_actions": 1.0}), 0, np.random.default_rng(seed))
    assert (changed(before[:1], after[:1]), changed(before, after)) == (set(), {"action"})
    assert (after[1].steps["action"] != before[1].steps["action"]).all()


@pytest.mark.parametrize(
    ("switch", "step", "field", "rate"),
    [
        ({}, 0, "action", 0),
        ({"relabelled_glyphs": 0.5}, 0, "glyphs", 0.47),  # About one in 15 draws so small a share that none is hit.
        ({"permuted_actions": 0.3}, 6, "label", 0.3),
        ({"permuted_actions": 0.3}, 7, "label", 0),
    ],
)
def test_a_switch_changes_its_share_of_sequences(smoke, dataset, switch, step, field, rate):
    settings, rng = (
        replace(smoke.headline.transformer, steps=10, permuted_until=0.7, **OFF | switch),
        np.random.default_rng(0),
    )
    before = [dataset[0], dataset[1]]
    seen = [changed(before, augmented(before, settings, step, rng)) for _ in range(600)]
    assert np.mean([field in each for each in seen]) == pytest.approx(rate, abs=0.06 if rate else 0)
