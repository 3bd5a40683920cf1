import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unseen.analysis.stats import Estimate, estimate, verdict


def test_the_interval_matches_a_t_table():
    found = estimate([1.0, 2.0, 3.0])  # t(2) = 4.303, and the standard error is 1 / sqrt(3).
    assert (found.low, found.mean, found.high) == pytest.approx((-0.484, 2.0, 4.484), abs=1e-3)
    assert str(found) == "2.000 [−0.484, 4.484]"


@given(st.lists(st.floats(-10, 10), min_size=2, max_size=8), st.floats(-10, 10))
def test_shifting_the_values_shifts_the_interval(values, shift):
    before, after = estimate(values), estimate(value + shift for value in values)
    assert (after.low, after.high) == pytest.approx((before.low + shift, before.high + shift), abs=1e-6)


def test_one_seed_has_no_interval_and_decides_nothing():
    assert math.isnan(estimate([5.0]).low)
    assert verdict(estimate([5.0]), learned=True) == "inconclusive"


@pytest.mark.parametrize(
    ("low", "high", "learned", "expected"),
    [
        (0.1, 0.3, True, "reproduced"),
        (-0.3, -0.1, True, "contradicted"),
        (-0.1, 0.3, True, "inconclusive"),
        (0.1, 0.3, False, "inconclusive"),
        (-0.3, -0.1, False, "inconclusive"),
    ],
)
def test_verdicts(low, high, learned, expected):
    assert verdict(Estimate((low + high) / 2, low, high), learned) == expected


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(-0.2, 0.09, "not reproduced"), (0, 0, "not reproduced"), (-0.2, 0.1, "inconclusive"), (0.01, 0.05, "reproduced")],
)
def test_an_effect_that_may_be_zero_and_is_below_the_margin_is_not_reproduced(low, high, expected):
    assert verdict(Estimate((low + high) / 2, low, high), True, margin=0.1) == expected
