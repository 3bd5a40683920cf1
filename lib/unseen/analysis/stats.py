"""Intervals over seeds, and the rule that turns one into a verdict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from unseen.errors import UnseenError, suggest

Kind = Literal["effect", "no difference", "no worse"]
VERDICTS = ("reproduced", "contradicted", "not reproduced", "mixed", "inconclusive", "not run")
_MOST_SEEDS = 1000  # As many as a split has blocks of levels.


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval. With one seed the bounds are NaN, and no comparison with them holds."""

    mean: float
    low: float
    high: float

    def __format__(self, digits: str) -> str:
        """`digits` is a precision and a type, such as ".2f" or ".0%". What rounds to zero has no sign."""
        mean, low, high = (format(each, f"z{digits or '.3f'}") for each in (self.mean, self.low, self.high))
        return f"{mean} [{'no interval' if math.isnan(self.low) else f'{low}, {high}'}]".replace("-", "−")

    def __str__(self) -> str:
        return format(self)


def estimate(per_seed: Iterable[float]) -> Estimate:
    """Student's t interval. A bootstrap over three seeds would be far too narrow."""
    values = np.fromiter(per_seed, float)
    mean = float(values.mean())
    if len(values) < 2:
        return Estimate(mean, math.nan, math.nan)
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
    return Estimate(mean, mean - margin, mean + margin)


def t_interval(per_seed: Iterable[float]) -> tuple[float, float]:
    """For seaborn's `errorbar`. Give seaborn one row for each seed, or the interval will be too narrow."""
    found = estimate(per_seed)
    return found.low, found.high


def verdict(effect: Estimate, margin: float, kind: Kind = "effect", decidable: bool = True) -> str:
    """The verdict on a claim, from the interval of an effect that is signed so that the paper predicts a positive one.

    An effect smaller than `margin` is too small to matter. A comparison is not `decidable` if its agents did not
    learn, or had no headroom.
    """
    low, high = effect.low, effect.high
    rules = {
        "effect": {"reproduced": low > 0, "contradicted": high < 0, "not reproduced": high < margin},
        "no difference": {
            "reproduced": -margin < low and high < margin,
            "contradicted": low > margin or high < -margin,
        },
        "no worse": {"reproduced": low > -margin, "contradicted": high < -margin},
    }
    if kind not in rules:
        raise UnseenError(f"unknown kind of claim '{kind}'. {suggest(kind, rules)}")
    return next((name for name, holds in rules[kind].items() if holds and decidable), "inconclusive")


def seeds_needed(per_seed: Iterable[float], margin: float, kind: Kind = "effect") -> int | None:
    """The fewest seeds that would decide a claim, if its mean and spread stayed. None if 1,000 would not."""
    values = np.fromiter(per_seed, float)
    mean, spread = float(values.mean()), float(values.std(ddof=1))
    for seeds in range(len(values), _MOST_SEEDS + 1):
        half = float(stdtrit(seeds - 1, 0.975)) * spread / math.sqrt(seeds)
        if verdict(Estimate(mean, mean - half, mean + half), margin, kind) != "inconclusive":
            return seeds
    return None


def combine(verdicts: Iterable[str]) -> str:
    """The verdict on a claim with several parts, from those that ran."""
    ran = set(verdicts) - {"not run"}
    if len(ran) <= 1:
        return ran.pop() if ran else "not run"
    return "inconclusive" if "inconclusive" in ran else "mixed"
