"""The section `procgen` of params.yaml."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from unseen.config.fields import ANY_CASE, RISING, Count, Levels, Natural, Probability, Tasks, settings
from unseen.config.seeds import SPLIT_SIZE
from unseen.in_context.procgen.recipe import PixelRecipe
from unseen.in_context.recipe import ModelSettings
from unseen.in_context.settings import Evaluation, Models, Ppo


@settings
class ProcgenExperts:
    kind: Annotated[Literal["planner", "ppo"], ANY_CASE]
    surveyed_levels: Levels
    ppo: Ppo


@settings
class ProcgenData:
    tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    episodes: Annotated[Count, Field(ge=2)]
    sticky: Probability
    step_limit: Count


@settings
class ProcgenEvaluation(Evaluation):
    step_limit: Count
    shots: Annotated[tuple[Natural, ...], RISING]
    training_levels: Levels
    stickier: Probability
    control_levels: Levels


@settings
class Procgen:
    experts: ProcgenExperts
    data: ProcgenData
    paper: PixelRecipe
    evaluation: ProcgenEvaluation
    transformer: PixelRecipe
    bc: dict[str, Any]
    also_trained: Models

    @property
    def recipes(self) -> dict[str, ModelSettings]:
        """Of the models that this part trains and plays."""
        return {name: getattr(self, name) for name in ("transformer", *self.also_trained)}

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if self.evaluation.shots[:2] != (0, 1):
            raise ValueError("evaluation.shots must start with 0 and 1, where BC-0 and BC-1 are compared")
        if self.data.levels < (most := max(each.episodes_per_sequence for each in self.recipes.values())):
            raise ValueError(f"data.levels must be at least {most}, to fill a sequence")
        return self
