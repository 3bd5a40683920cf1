"""The section `rules` of params.yaml."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, ValidationInfo, model_validator

from unseen.config.fields import (
    ANY_CASE,
    DISTINCT,
    ONE_EXPERIMENT,
    RISING,
    Amount,
    Count,
    Counts,
    Natural,
    Probability,
    Sources,
    Split,
    settings,
)
from unseen.config.seeds import LEVELS_PER_SEED, SPLIT_SIZE
from unseen.extras.route_follower.settings import RouteFollowerSettings
from unseen.in_context.recipe import ModelSettings

Kind = Literal["controls", "goal", "hazard", "cue"]
RULE_KINDS: tuple[Kind, ...] = get_args(Kind)
RuleKinds = Annotated[tuple[Annotated[Kind, ANY_CASE], ...], Field(min_length=1), DISTINCT]


@settings
class ObjectSettings(ModelSettings):
    """The transformer with a token for each object."""

    architecture = "objects"

    glyph_width: Count
    mlp_ratio: Count
    muon_rate: Amount
    shots: Count
    relabelled_glyphs: Probability

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if self.layers < 3 or self.layers % 2 == 0:
            raise ValueError("layers should be 3, 5, 7 or so on: every other layer reads the demonstrations")
        if self.glyph_width >= self.width:
            raise ValueError(f"glyph_width ({self.glyph_width}) must be less than width ({self.width})")
        if self.shots >= self.episodes_per_sequence:
            raise ValueError("episodes_per_sequence must be more than shots, since the other episodes are scored")
        return self


@settings
class RulesData:
    rules: Count
    episodes: Annotated[Count, Field(le=SPLIT_SIZE)]


@settings
class RulesEvaluation:
    split: Split
    rules: Count
    levels: Count
    shots: Annotated[tuple[Natural, ...], Field(min_length=1), RISING]

    @property
    def block(self) -> int:
        """The levels of one rule: those that are played, and then a pool from which demonstrations are drawn."""
        return self.levels + 2 * self.shots[-1] + 2

    @model_validator(mode="after")
    def _has_levels(self) -> Self:
        if self.rules * self.block > LEVELS_PER_SEED:
            raise ValueError(f"rules × (levels + 2 × the most shots + 2) must be at most {LEVELS_PER_SEED}")
        return self


@settings
class RuleCounts:
    kinds: RuleKinds
    rules: Counts


@settings
class Rules:
    kinds: RuleKinds
    data: RulesData
    transformer: ObjectSettings
    steps_alone: Count
    unseen: RouteFollowerSettings
    evaluation: RulesEvaluation
    counts: RuleCounts
    agents: Sources

    @model_validator(mode="after")
    def _fills_its_sequences(self, info: ValidationInfo) -> Self:
        if info.context != ONE_EXPERIMENT and (self.evaluation.shots[0] or not self.evaluation.shots[-1]):
            raise ValueError("evaluation.shots must have 0, which is a control, and a larger number")
        needed = max(self.transformer.episodes_per_sequence, self.unseen.episodes_per_sequence)
        if self.data.episodes < needed * (rules := max(self.data.rules, self.counts.rules[-1])):
            raise ValueError(f"data.episodes must be at least {needed * rules}, to fill a sequence of every rule")
        return self
