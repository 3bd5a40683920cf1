"""Each augmentation keeps a sequence consistent: what its episodes agreed on, they still agree on."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from local_runs import training_run

from unseen.in_context.minihack.encoders import with_relabelled_glyphs
from unseen.in_context.minihack.states import GLYPHS
from unseen.in_context.sequences import Draw, with_permuted_actions

OFF = {"relabelled_glyphs": 0.0, "permuted_actions": 0.0, "wrong_actions": 0.0}
sequences = given(level=st.integers(0, 50), seed=st.integers(0, 10**6))


@pytest.fixture(scope="module")
def augmenting(smoke, dataset):
    return lambda **on: training_run(replace(smoke.headline.transformer, **OFF | on), dataset).sampler().augment


def joined(sequence, *fields):
    return np.concatenate([episode.steps[name].ravel() for episode in sequence for name in fields])


def changed(before, after):
    return {name for name in before[0].steps if not np.array_equal(joined(before, name), joined(after, name))}


def renaming(before, after, *fields):
    """Old value -> new value, once it is checked that no old value has two."""
    pairs = set(zip(joined(before, *fields).tolist(), joined(after, *fields).tolist(), strict=True))
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


@sequences
def test_one_permutation_renames_actions_and_labels_in_every_episode(dataset, level, seed):
    before = [dataset[3 * level], dataset[3 * level + 2]]
    after = with_permuted_actions(before, 8, np.random.default_rng(seed))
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
def test_wrong_actions_are_shown_in_the_last_episode_alone_and_its_labels_stay_right(augmenting, dataset, level, seed):
    before = [dataset[3 * level], dataset[3 * level + 1]]
    after = augmenting(wrong_actions=1.0)(before, 0, np.random.default_rng(seed))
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
def test_a_switch_changes_its_share_of_sequences(augmenting, dataset, switch, step, field, rate):
    augment, rng = augmenting(steps=10, permuted_until=0.7, **switch), np.random.default_rng(0)
    before = [dataset[0], dataset[1]]
    seen = [changed(before, augment(before, step, rng)) for _ in range(600)]
    assert np.mean([field in each for each in seen]) == pytest.approx(rate, abs=0.06 if rate else 0)


def test_wrong_actions_differ_at_the_stated_rate_and_leave_the_original(dataset):
    episodes, rng = [dataset[number] for number in range(60)], np.random.default_rng(0)
    wrong = np.concatenate([e.with_wrong_actions(0.2, 8, rng).steps["action"] != e.steps["action"] for e in episodes])
    assert wrong.mean() == pytest.approx(0.2, abs=0.025)


def test_each_sequence_of_a_batch_is_augmented_in_its_own_repeatable_way(smoke, dataset):
    sampler = training_run(replace(smoke.headline.transformer, **OFF | {"permuted_actions": 1.0}), dataset).sampler()
    sampler.draws = lambda seed, step: [Draw([0, 1])] * 3
    first, again, later = ([joined(each, "label").tobytes() for each in sampler.batch(0, step)] for step in (0, 0, 1))
    assert first == again
    assert len({*first, *later}) == 6
