import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unseen.analysis.stats import Estimate, combine, estimate, seeds_needed, t_interval, verdict


def test_the_interval_matches_a_t_table():
    found = estimate([1.0, 2.0, 3.0])  # t(2) = 4.303, and the standard error is 1 / sqrt(3).
    assert (found.low, found.mean, found.high) == pytest.approx((-0.484, 2.0, 4.484), abs=1e-3)
    assert str(found) == "2.000 [−0.484, 4.484]"
    assert t_interval([1.0, 2.0, 3.0]) == (found.low, found.high)


def test_what_rounds_to_zero_has_no_sign():
    found = Estimate(-0.004, -0.2, -0.0004)
    assert (f"{found:.2f}", f"{found:.0%}") == ("0.00 [−0.20, 0.00]", "0% [−20%, 0%]")
    assert str(found) == "−0.004 [−0.200, 0.000]"


@given(st.lists(st.floats(-10, 10), min_size=2, max_size=8), st.floats(-10, 10))
def test_shifting_the_values_shifts_the_interval(values, shift):
    before, after = estimate(values), estimate(value + shift for value in values)
    assert (after.low, after.high) == pytest.approx((before.low + shift, before.high + shift), abs=1e-6)


def test_one_seed_has_no_interval_and_decides_nothing():
    assert math.isnan(estimate([5.0]).low)
    assert {verdict(estimate([5.0]), 9, kind) for kind in ("effect", "no difference", "no worse")} == {"inconclusive"}


@pytest.mark.parametrize(
    ("low", "high", "effect", "no_difference", "no_worse"),
    [
        (0.2, 0.3, "reproduced", "contradicted", "reproduced"),
        (0.01, 0.05, "reproduced", "reproduced", "reproduced"),
        (0, 0, "not reproduced", "reproduced", "reproduced"),
        (-0.05, 0.3, "inconclusive", "inconclusive", "reproduced"),
        (-0.2, 0.09, "not reproduced", "inconclusive", "inconclusive"),
        (-0.2, 0.1, "inconclusive", "inconclusive", "inconclusive"),
        (-0.2, -0.05, "contradicted", "inconclusive", "inconclusive"),
        (-0.3, -0.2, "contradicted", "contradicted", "contradicted"),
    ],
)
def test_verdicts_at_a_margin_of_a_tenth(low, high, effect, no_difference, no_worse):
    found, kinds = Estimate((low + high) / 2, low, high), ("effect", "no difference", "no worse")
    assert [verdict(found, 0.1, kind) for kind in kinds] == [effect, no_difference, no_worse]
    assert {verdict(found, 0.1, kind, decidable=False) for kind in kinds} == {"inconclusive"}


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["reproduced", "reproduced"], "reproduced"),
        (["reproduced", "contradicted"], "mixed"),
        (["reproduced", "contradicted", "inconclusive"], "inconclusive"),
        (["not reproduced", "not run"], "not reproduced"),
        (["not run"], "not run"),
    ],
)
def test_a_claim_with_parts(parts, expected):
    assert combine(parts) == expected


@pytest.mark.parametrize(
    ("values", "kind", "seeds"),
    [
        ([0.0, 0.2, 0.4], "effect", 7),  # Mean and spread are equal, and t / √n is 1.05 at 6 seeds and 0.92 at 7.
        ([-0.1, 0.0, 0.1], "no difference", 7),
        ([0.0, 0.1, 0.2], "no difference", None),  # On the margin itself.
    ],
)
def test_the_seeds_that_would_decide_a_claim(values, kind, seeds):
    assert seeds_needed(values, 0.1, kind) == seeds
