"""The section `rules` of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from unseen.config.fields import (
    ANY_CASE,
    DISTINCT,
    RISING,
    Count,
    Counts,
    Natural,
    Sources,
    Split,
    settings,
)
from unseen.config.seeds import LEVELS_PER_SEED, SPLIT_SIZE
from unseen.extras.route_follower.settings import RouteFollowerSettings
from unseen.extras.rules.names import LAYOUTS, RULE_KINDS, checked, name_of
from unseen.extras.rules.recipe import ObjectSettings
from unseen.in_context.minihack.recipe import GlyphRecipe
from unseen.in_context.recipe import ModelSettings


def _named_apart(sources: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(map(name_of, sources))) < len(sources):
        raise ValueError("should have no name twice")
    return sources


KindName = Annotated[str, AfterValidator(lambda source: checked(source, "kind", RULE_KINDS))]
LayoutName = Annotated[str, AfterValidator(lambda source: checked(source, "layout", LAYOUTS))]
PlayedKinds = Annotated[tuple[KindName, ...], AfterValidator(_named_apart)]
RuleKinds = Annotated[PlayedKinds, Field(min_length=1)]


@settings
class RulesData:
    rules: Count
    episodes: Annotated[Count, Field(le=SPLIT_SIZE)]
    layout: LayoutName = LAYOUTS[0]
    also_in_room: PlayedKinds = ()


@settings
class RulesEvaluation:
    split: Split
    rules: Count
    levels: Count
    shots: Annotated[tuple[Natural, ...], Field(min_length=1), RISING]
    layouts: Annotated[tuple[LayoutName, ...], AfterValidator(_named_apart)] = LAYOUTS[1:2]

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
    steps_left_out: Natural
    transformer_plain: GlyphRecipe
    unseen: RouteFollowerSettings
    evaluation: RulesEvaluation
    counts: RuleCounts
    agents: Sources
    also_trained: Annotated[tuple[Annotated[Literal["unseen", "transformer_alone"], ANY_CASE], ...], DISTINCT]

    @property
    def recipes(self) -> dict[str, ModelSettings]:
        """Of the models that this part trains on all kinds."""
        names = ("transformer", "transformer_plain", *self.also_trained)
        return {name: getattr(self, name) for name in names if name != "transformer_alone"}

    @model_validator(mode="after")
    def _fills_its_sequences(self) -> Self:
        if self.evaluation.shots[0] or not self.evaluation.shots[-1]:
            raise ValueError("evaluation.shots must have 0, which is a control, and a larger number")
        needed = max(each.episodes_per_sequence for each in self.recipes.values())
        if self.data.episodes < needed * (rules := max(self.data.rules, self.counts.rules[-1])):
            raise ValueError(f"data.episodes must be at least {needed * rules}, to fill a sequence of every rule")
        return self
