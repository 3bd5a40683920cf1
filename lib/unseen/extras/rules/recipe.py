"""The settings of the transformer with a token for each object, which params.yaml has as `rules.transformer`."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from unseen.config.fields import Amount, Count, Flag, Natural, Probability, settings
from unseen.in_context.recipe import ModelSettings

if TYPE_CHECKING:
    from unseen.extras.rules.model import ObjectModel


@settings
class ObjectSettings(ModelSettings):
    architecture = "objects"

    glyph_width: Count
    mlp_ratio: Count
    muon_rate: Amount
    shots: Count
    relabelled_glyphs: Probability
    wall_view: Annotated[Natural, Field(le=5)] = 0
    paths: Flag = False
    place_width: Natural = 0

    def build(self) -> "ObjectModel":
        from unseen.extras.rules.model import ObjectModel

        return ObjectModel(self)

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if self.layers < 3 or self.layers % 2 == 0:
            raise ValueError("layers should be 3, 5, 7 or so on: every other layer reads the demonstrations")
        if self.glyph_width >= self.width:
            raise ValueError(f"glyph_width ({self.glyph_width}) must be less than width ({self.width})")
        if self.shots >= self.episodes_per_sequence:
            raise ValueError("episodes_per_sequence must be more than shots, since the other episodes are scored")
        return self
