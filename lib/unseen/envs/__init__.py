"""Games behind small, seeded Gymnasium interfaces."""

import importlib
from typing import TYPE_CHECKING, Any

from unseen import _HOMES

if TYPE_CHECKING:
    from unseen.envs.registration import make

__all__ = ["make"]


def __getattr__(name: str) -> Any:
    """`make` knows every game, so it is imported only when it is asked for."""
    if name == "make":
        return importlib.import_module(_HOMES["unseen.envs.make"]).make
    raise AttributeError(f"module 'unseen.envs' has no attribute {name!r}")
