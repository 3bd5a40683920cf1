"""The shape of params.yaml, which also documents each key."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass

# Level numbers are split once and for all, so that no setting can put a test level into training.
SPLIT_SIZE = 1_000_000
SPLITS = {
    name: range(index * SPLIT_SIZE, (index + 1) * SPLIT_SIZE)
    for index, name in enumerate(("train", "validation", "test"))
}
LEVELS_PER_SEED = 1000  # Seed s is scored on the s-th block of this many levels of its split.
PROFILES = ("smoke", "laptop", "paper")


def _whole(value: object) -> object:
    """`1e4` is a float in YAML, and a fair way to write a count."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _distinct(values: tuple) -> tuple:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


Natural = Annotated[int, Field(strict=True, ge=0), BeforeValidator(_whole)]
Count = Annotated[int, Field(strict=True, ge=1), BeforeValidator(_whole)]
Amount = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Probability = Annotated[float, Field(strict=True, ge=0, le=1)]
Dropout = Annotated[float, Field(strict=True, ge=0, lt=1)]
Tasks = Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(_distinct)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=SPLIT_SIZE // LEVELS_PER_SEED)]

_CHECKED = ConfigDict(extra="forbid")


@dataclass(frozen=True, config=_CHECKED)
class Data:
    tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    episodes: Annotated[Count, Field(ge=2)]
    detour_episodes: Natural
    sticky: Probability


@dataclass(frozen=True, config=_CHECKED)
class Learner:
    """What both models have: a transformer, its training sequences and its optimizer."""

    layers: Count
    width: Count
    heads: Count
    glyph_width: Count
    dropout: Dropout
    context: Count
    memory: Count
    temperature: Amount
    episodes_per_sequence: Annotated[Count, Field(ge=2)]
    burstiness: Probability
    batch: Count
    steps: Count
    learning_rate: Annotated[Amount, Field(gt=0)]
    final_learning_rate: Amount

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        if self.context <= 2 * self.memory:
            raise ValueError(f"context ({self.context}) must be more than twice memory ({self.memory})")
        return self


@dataclass(frozen=True, config=_CHECKED)
class UnseenLearner(Learner):
    view: Annotated[Count, Field(le=5)]
    reach: Annotated[Count, Field(le=20)]
    wall_dropout: Probability


@dataclass(frozen=True, config=_CHECKED)
class Evaluation:
    tasks: Tasks
    split: Annotated[Literal["validation", "test"], BeforeValidator(_lower)]
    levels: Annotated[Count, Field(le=LEVELS_PER_SEED)]
    episodes: Count
    sticky: Probability


@dataclass(frozen=True, config=_CHECKED)
class Headline:
    data: Data
    paper: Learner
    unseen: UnseenLearner
    evaluation: Evaluation


@dataclass(frozen=True, config=_CHECKED)
class Params:
    profile: str
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1), AfterValidator(_distinct)]
    workers: Natural
    headline: Headline
