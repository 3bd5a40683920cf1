import dataclasses

import pytest
import torch
from local_runs import perform

from unseen.in_context.checkpoints import build_model
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset
from unseen.in_context.procgen.task import ProcgenTask

MODELS = {
    "paper": ("paper", {}),
    "transformer": ("transformer", {}),
    "transformer with rewards, other switches": (
        "transformer",
        {"reward_tokens": True, "local_layers": 0, "slopes": (0.5, 0.01), "loss": "every_episode"},
    ),
    "paper with rewards": ("paper", {"reward_tokens": True, "context": 1500}),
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


@pytest.fixture(scope="session")
def frames(tmp_path_factory):
    """Five real levels of two games, each with up to three episodes."""
    games = tuple(ProcgenTask(f"procgen-{game}", step_limit=60) for game in ("maze", "miner"))
    return Dataset(perform(Collection(games, range(1, 6), 3, 0, 0.2), tmp_path_factory.mktemp("pixels") / "data"))
