"""A quick online score for a model in training. Training is handed it, and so imports no game itself."""

import functools
import math
from dataclasses import dataclass

from unseen.config.seeds import seed_levels
from unseen.in_context.agents import ContextError
from unseen.in_context.decoding import ModelAgent
from unseen.in_context.evaluation import Shown, demonstrations_for, score
from unseen.in_context.models.transformer import Policy


@dataclass(frozen=True)
class Validation:
    """One episode on each of the seed's first `levels` validation levels, after one demonstration of it."""

    task: str
    levels: int
    step_limit: int
    sticky: float
    seed: int

    def __call__(self, model: Policy) -> float:
        """The share of episodes solved. It is NaN if a demonstration does not fit the model's context."""
        try:
            rows = score("", ModelAgent(model), self.task, _shown(self), 1, self.sticky, self.seed, self.step_limit)
        except ContextError:
            return math.nan
        return sum(row["success"] for row in rows) / len(rows)


@functools.cache
def _shown(validation: Validation) -> Shown:
    levels = seed_levels("validation", validation.seed)[: validation.levels]
    return demonstrations_for(validation.task, levels, 1, validation.sticky, validation.seed)
