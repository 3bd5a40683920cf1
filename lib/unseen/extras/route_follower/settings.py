"""The route follower's settings, which params.yaml has under the name `unseen`."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from unseen.config.fields import ANY_CASE, DISTINCT, Count, Probability, settings
from unseen.in_context.minihack.recipe import Actions, View
from unseen.in_context.recipe import SequenceSettings

if TYPE_CHECKING:
    from unseen.extras.route_follower.model import RouteFollower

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
    view: View
    reach: Annotated[Count, Field(le=20)]
    wall_dropout: Probability
    without: Components = ()

    def build(self) -> "RouteFollower":
        from unseen.extras.route_follower.model import RouteFollower

        return RouteFollower(self)
