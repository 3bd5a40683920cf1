"""Where the route follower attends while it follows a demonstration."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch

from unseen.extras.route_follower.model import RouteFollower, SpatialAttention
from unseen.in_context.episodes import Episode
from unseen.in_context.steps import Steps


def attend(model: RouteFollower, shown: Sequence[Episode], played: Episode) -> np.ndarray:
    """The weights of a `minihack.attention.Attention`.

    The episode is read in one pass, so the model keeps its last `memory` steps, where in play it keeps fewer.
    """
    layer, caught = cast(SpatialAttention, model.spatial[-1]), []
    with layer.register_forward_pre_hook(lambda _, inputs: caught.append(inputs)), torch.inference_mode():
        model(Steps.of_sequences([[*shown, played]]), wanted=sum(map(len, shown)) + torch.arange(len(played))[None])
        q, k, _, relation = caught[0]
        return layer.weights(q, k, relation)[0].unflatten(2, (-1, model.tokens_per_step)).sum(3).numpy()
