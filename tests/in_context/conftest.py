import dataclasses
from typing import get_args

import pytest
import torch

from unseen.extras.route_follower.settings import Component
from unseen.in_context.checkpoints import build_model

MODELS = {
    "paper": ("paper", {}),
    "unseen": ("unseen", {}),
    "transformer": ("transformer", {}),
    "transformer with rewards, other switches": (
        "transformer",
        {"reward_tokens": True, "local_layers": 0, "slopes": (0.5, 0.01), "loss": "every_episode"},
    ),
    "paper with rewards": ("paper", {"reward_tokens": True, "context": 1500}),
    "unseen with rewards, stripped": ("unseen", {"reward_tokens": True, "without": get_args(Component)}),
}


@pytest.fixture(scope="session", params=MODELS)
def model(request, smoke):
    """Two layers with every weight random, so that no input is ignored by chance of initialization."""
    torch.manual_seed(0)
    name, changes = MODELS[request.param]
    model = build_model(dataclasses.replace(getattr(smoke.headline, name), layers=2, memory=12, **changes)).eval()
    with torch.no_grad():
        for weights in model.parameters():
            weights += 0.1 * torch.randn_like(weights)
    return model.requires_grad_(False)
