"""Intervals over seeds, and the rule that turns one into a verdict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval. With one seed the bounds are NaN, and no comparison with them holds."""

    mean: float
    low: float
    high: float

    def __format__(self, digits: str) -> str:
        mean, low, high = (format(each, digits or ".3f") for each in (self.mean, self.low, self.high))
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


def verdict(effect: Estimate, learned: bool, margin: float = 0.0) -> str:
    """On a claim that `effect` is positive. One below `margin` is too small to matter.

    Models that learned nothing decide nothing.
    """
    if learned and effect.low > 0:
        return "reproduced"
    if learned and effect.high < 0:
        return "contradicted"
    if learned and effect.high < margin:
        return "not reproduced"
    return "inconclusive"
