"""A recipe for Procgen."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from unseen.config.fields import ANY_CASE, Count, Flag, Natural, Probability, settings
from unseen.in_context.recipe import Recipe


@settings
class PixelConfig(Recipe):
    channels: Count = 16
    shown_steps: Count
    encoder: Annotated[Literal["convolutions", "projection"], ANY_CASE] = "convolutions"
    recoloured_frames: Probability = 0.0
    excerpt: Natural = 0
    scrambled_replays: Flag = False

    @model_validator(mode="after")
    def _can_recolour(self) -> Self:
        if self.recoloured_frames and self.encoder != "projection":
            raise ValueError("recoloured_frames needs `encoder: projection`")
        return self
