"""A recipe for a Gymnasium environment: the parts of its states, beside the settings of every recipe."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field

from unseen.config.fields import settings
from unseen.config.loading import check_value
from unseen.in_context.gymnasium.spaces import Part, shared_parts
from unseen.in_context.recipe import Recipe

if TYPE_CHECKING:
    from unseen.in_context.encoders import Encoder


@settings
class Spaces:
    """What a dataset's origin says of each of its tasks."""

    parts: tuple[Part, ...]
    actions: int


@settings
class GymnasiumRecipe(Recipe):
    architecture = "gymnasium"

    parts: Annotated[tuple[Part, ...], Field(min_length=1)]

    @classmethod
    def like(cls, recipe: Recipe, spaces: Mapping[str, Any]) -> Self:
        """Another game's recipe, for tasks with these `Task.spaces`."""
        checked = check_value("spaces", dict[str, Spaces], spaces)
        values = {each.name: getattr(recipe, each.name) for each in fields(Recipe)}
        values["actions"] = max(each.actions for each in checked.values())
        return cls(**values, parts=shared_parts({task: each.parts for task, each in checked.items()}))

    def build_encoder(self) -> "Encoder":
        from unseen.in_context.gymnasium.encoders import PartsEncoder

        return PartsEncoder(self.parts, self.width)
