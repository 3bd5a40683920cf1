from pathlib import Path

import pytest
from hypothesis import settings

from unseen.config.loading import load_params
from unseen.in_context.collection import Collection, collect

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def smoke(root):
    return load_params(root / "params.yaml", "smoke")


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """60 real levels of the training task, each with two clean episodes and one with detours."""
    plan = Collection(("MiniHack-MultiRoom-N6-v0",), (0, 60), 2, 1, 0.1)
    return collect(plan, tmp_path_factory.mktemp("data") / "rooms")
