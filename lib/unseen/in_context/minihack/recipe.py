"""A recipe for MiniHack."""

from typing import Annotated, Literal

from pydantic import Field

from unseen.config.fields import ANY_CASE, Amount, Count, Probability, settings
from unseen.in_context.recipe import Recipe, SequenceConfig


@settings
class GlyphConfig(SequenceConfig):
    glyph_width: Count
    actions: Annotated[Count, Field(ge=8, le=255)] = 8


@settings
class PaperConfig(Recipe, GlyphConfig):
    encoder: Annotated[Literal["nethack", "linear"], ANY_CASE] = "nethack"
    view: Annotated[Count, Field(le=5)] = 4
    coordinates: Amount = 0.0
    detours: Probability = 0.0
    relabelled_glyphs: Probability = 0.0
