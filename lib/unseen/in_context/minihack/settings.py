"""The sections `headline`, `minihack` and `scaling` of params.yaml."""

from dataclasses import field
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from unseen.config.fields import (
    DISTINCT,
    RISING,
    Count,
    Counts,
    Levels,
    Natural,
    OptionalSource,
    Probabilities,
    Probability,
    Seed,
    Seeds,
    Sources,
    Tasks,
    require_rising,
    settings,
)
from unseen.config.seeds import SPLIT_SIZE
from unseen.in_context.minihack.recipe import GlyphRecipe
from unseen.in_context.recipe import ModelSettings
from unseen.in_context.settings import Data, Evaluation, Model, Models


@settings
class Headline:
    data: Data
    paper: GlyphRecipe
    evaluation: Evaluation
    agents: Sources
    dataset: OptionalSource
    transformer: GlyphRecipe
    context_controls: Models
    models: Sources
    also_trained: Models

    @property
    def recipes(self) -> dict[str, ModelSettings]:
        """Of the models that the headline trains and plays, each beside its control."""
        return {name: getattr(self, name) for name in ("transformer", *self.also_trained, *self.context_controls)}


@settings
class MiniHackData(Data):
    tries: Count
    surveyed_levels: Levels


@settings
class MiniHackEvaluation(Evaluation):
    step_limit: Count
    limited_tasks: Annotated[tuple[str, ...], DISTINCT]


@settings
class Curves:
    shots: Annotated[tuple[Natural, ...], RISING]
    training_levels: Levels
    training_episodes: Count
    snapshots: Annotated[Count, Field(le=100)]
    untouched_tasks: Annotated[tuple[str, ...], DISTINCT] = ()

    @model_validator(mode="after")
    def _has_the_baselines_shots(self) -> Self:
        if self.shots[:2] != (0, 1):
            raise ValueError("shots must start with 0 and 1, at which the agents are compared with BC-0 and BC-1")
        return self


@settings
class Stochasticity:
    tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    sticky: Probabilities
    switches: dict[str, Any] = field(default_factory=dict)


@settings
class ModelSizes:
    layers: tuple[Count, ...]
    width: Annotated[tuple[Count, ...], Field(min_length=2)]
    heads: tuple[Count, ...]

    @model_validator(mode="after")
    def _are_sizes(self) -> Self:
        if not len(self.layers) == len(self.width) == len(self.heads):
            raise ValueError("layers, width and heads need a value each for every size")
        if any(width % heads for width, heads in zip(self.width, self.heads, strict=True)):
            raise ValueError("each width must be a multiple of its heads")
        require_rising(tuple(layers * width**2 for layers, width in zip(self.layers, self.width, strict=True)))
        return self


@settings
class Ablations:
    model: Model
    steps: Count
    context: Count
    episodes_per_sequence: Annotated[Count, Field(ge=2)]
    tasks: Tasks
    burstiness: Probabilities
    stochasticity: Stochasticity
    dataset_size: Counts
    model_size: ModelSizes
    task_diversity: Annotated[tuple[Tasks, ...], Field(min_length=1)]
    custom: dict[str, Annotated[tuple[Any, ...], Field(min_length=2)]] = field(default_factory=dict)
    zero_shot_levels: Levels
    more_seeds: Annotated[tuple[Seed, ...], DISTINCT]
    recipe: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...]
    diversity_seeds: Annotated[tuple[Seed, ...], DISTINCT]
    reward_seeds: Annotated[tuple[Seed, ...], DISTINCT] = ()


@settings
class FailureModes:
    model: Model
    tasks: Tasks
    episodes: Count


@settings
class Lookup:
    levels: Levels
    off_path: Count
    wrong_actions: Probability
    sticky: Probability


@settings
class MiniHack:
    data: MiniHackData
    paper: GlyphRecipe
    evaluation: MiniHackEvaluation
    curves: Curves
    ablations: Ablations
    failure_modes: FailureModes
    lookup: Lookup
    transformer: GlyphRecipe
    also_trained: Models

    @property
    def recipes(self) -> dict[str, ModelSettings]:
        """Of the models that this part trains and plays."""
        return {name: getattr(self, name) for name in ("transformer", *self.also_trained, self.failure_modes.model)}

    @property
    def ablated(self) -> ModelSettings:
        """Of the model from which the ablations start."""
        return getattr(self, self.ablations.model)


@settings
class LearnedExperts:
    task: str
    levels: Levels
    demonstrated_levels: Annotated[Count, Field(le=SPLIT_SIZE)]


@settings
class Scaling:
    seeds: Seeds
    few_tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    episodes: Annotated[Count, Field(ge=2)]
    paper: GlyphRecipe
    snapshots: Annotated[Count, Field(ge=2, le=20)]
    evaluation: MiniHackEvaluation
    training_levels: Levels
    switch_steps: Count
    switches: Annotated[tuple[Annotated[dict[str, Any], Field(min_length=1)], ...], Field(min_length=1)]
    experts: LearnedExperts
