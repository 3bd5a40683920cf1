import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from unseen.text import drift
from unseen.text.vectors import Fixed


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_a_shift_a_turn_and_a_scale_are_no_drift(seed, scale):
    before = np.random.default_rng(seed).normal(size=(30, 8))
    after = scale * before @ ortho_group.rvs(8, random_state=seed) + 5
    assert (drift.cka(before, after), drift.neighbour_overlap(before, after)) == pytest.approx((1, 1))


def test_cka_of_two_columns_is_their_squared_correlation():
    assert drift.cka(np.array([[1.0], [2], [3]]), np.array([[1.0], [3], [2]])) == pytest.approx(0.25)


def test_shuffled_words_lose_their_meaning_by_every_measure(minilm, cache):
    vectors = np.concatenate(Fixed(minilm, True, cache)(drift.WORDS))
    intact, shuffled = (
        drift.measures(vectors, each) for each in (vectors, np.random.default_rng(0).permutation(vectors))
    )
    assert len(drift.WORDS) == 120
    assert intact["wordnet_agreement"] > 0.15
    assert abs(shuffled["wordnet_agreement"]) < 0.06
    assert shuffled["neighbour_overlap"] == pytest.approx(10 / 119, abs=0.04)
