import dataclasses

import pytest
import torch

from unseen.in_context.checkpoints import build_model


@pytest.fixture(scope="session", params=["paper", "unseen"])
def model(request, smoke):
    """Two layers with every weight random, so that no input is ignored by luck of initialization."""
    torch.manual_seed(0)
    model = build_model(dataclasses.replace(getattr(smoke.headline, request.param), layers=2, memory=12)).eval()
    with torch.no_grad():
        for weights in model.parameters():
            weights += 0.1 * torch.randn_like(weights)
    return model.requires_grad_(False)
