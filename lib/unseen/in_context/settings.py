"""The sections of params.yaml that every game has: its data, its evaluation and its learned experts."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from unseen.config.fields import (
    ANY_CASE,
    DISTINCT,
    Amount,
    Count,
    Flag,
    Levels,
    Natural,
    Probability,
    Rate,
    Split,
    Tasks,
    settings,
)
from unseen.config.seeds import SPLIT_SIZE

LONGEST_DETOUR = 4

Model = Annotated[Literal["transformer", "paper", "unseen"], ANY_CASE]  # The last is a hand-designed extra.
Models = Annotated[tuple[Model, ...], DISTINCT]


@settings
class Data:
    tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    episodes: Annotated[Count, Field(ge=2)]
    detour_episodes: Natural
    sticky: Probability
    expert: Annotated[Literal["planner", "e3b"], ANY_CASE]
    longest_detour: Count = LONGEST_DETOUR


@settings
class Evaluation:
    tasks: Tasks
    split: Split
    levels: Levels
    episodes: Count
    sticky: Probability


@settings
class OnPolicy:
    """PPO's settings, for either kind of learned expert."""

    steps: Count
    games: Count
    horizon: Count
    epochs: Count
    minibatches: Count
    learning_rate: Rate
    discount: Probability
    trace: Probability
    entropy: Amount

    @model_validator(mode="after")
    def _fills_its_batches(self) -> Self:
        if self.games * self.horizon % self.minibatches or self.games * self.horizon < 2 * self.minibatches:
            raise ValueError("games × horizon must be a multiple of minibatches, and at least twice it")
        return self


@settings
class Ppo(OnPolicy):
    channels: Annotated[tuple[Count, ...], Field(min_length=1, max_length=6)]


@settings
class E3b(OnPolicy):
    glyph_width: Count
    width: Count
    bonus: Amount
    ridge: Rate
    lstm: Flag = False
