"""A recipe for Procgen: the settings of its encoder, beside those of every recipe."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import model_validator

from unseen.config.fields import ANY_CASE, Count, Probability, settings
from unseen.in_context.recipe import Recipe

if TYPE_CHECKING:
    from unseen.in_context.encoders import Encoder


@settings
class PixelRecipe(Recipe):
    architecture = "paper_pixels"

    actions: Literal[15] = 15
    encoder: Annotated[Literal["convolutions", "projection"], ANY_CASE] = "convolutions"
    channels: Count = 16
    recoloured_frames: Probability = 0.0

    def build_encoder(self) -> "Encoder":
        from unseen.in_context.procgen.encoders import FrameEncoder, ProjectionEncoder

        if self.encoder == "projection":
            return ProjectionEncoder(self.width, self.recoloured_frames)
        return FrameEncoder(self.channels, self.width)

    @model_validator(mode="after")
    def _can_recolour(self) -> Self:
        if self.recoloured_frames and self.encoder != "projection":
            raise ValueError("recoloured_frames needs `encoder: projection`")
        return self
