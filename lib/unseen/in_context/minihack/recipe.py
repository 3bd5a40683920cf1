"""A recipe for MiniHack: the settings of its encoder, beside those of every recipe."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from unseen.config.fields import ANY_CASE, Amount, Count, Probability, settings
from unseen.in_context.recipe import Recipe

if TYPE_CHECKING:
    from unseen.in_context.encoders import Encoder

Actions = Annotated[Count, Field(ge=8, le=255)]
View = Annotated[Count, Field(le=5)]


@settings
class GlyphRecipe(Recipe):
    architecture = "paper"

    glyph_width: Count
    actions: Actions = 8
    encoder: Annotated[Literal["nethack", "linear"], ANY_CASE] = "nethack"
    view: View = 4
    coordinates: Amount = 0.0
    relabelled_glyphs: Probability = 0.0

    def build_encoder(self) -> "Encoder":
        from unseen.in_context.minihack.encoders import LinearEncoder, NetHackEncoder

        if self.encoder == "linear":
            return LinearEncoder(self.glyph_width, self.width, self.view, self.coordinates, self.relabelled_glyphs)
        return NetHackEncoder(self.glyph_width, self.width, self.coordinates, self.relabelled_glyphs)
