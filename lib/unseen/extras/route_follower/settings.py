"""The route follower's settings, which params.yaml has under the name `unseen`."""

from typing import Annotated, Literal

from pydantic import Field

from unseen.config.fields import ANY_CASE, DISTINCT, Count, Probability, settings
from unseen.in_context.minihack.recipe import Actions
from unseen.in_context.recipe import SequenceSettings

# What it adds to the paper's model.
Component = Literal[
    "joined_action",
    "hidden_own_actions",
    "map_bias",
    "offset_report",
    "stick_breaking",
    "narrow_view",
    "detours",
    "wall_dropout",
    "symmetries",
]
Components = Annotated[tuple[Annotated[Component, ANY_CASE], ...], DISTINCT]


@settings
class RouteFollowerSettings(SequenceSettings):
    architecture = "unseen"

    glyph_width: Count
    actions: Actions = 8
    view: Annotated[Count, Field(le=5)]
    reach: Annotated[Count, Field(le=20)]
    wall_dropout: Probability
    without: Components = ()
