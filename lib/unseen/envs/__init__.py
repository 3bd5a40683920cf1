"""Games behind small, seeded Gymnasium interfaces."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unseen.envs.tasks import make

__all__ = ["make"]


def __getattr__(name: str) -> Any:
    """The games are imported when `make` is first asked for, so a model can read `procgen.games` without them."""
    if name == "make":
        from unseen.envs.tasks import make

        return make
    raise AttributeError(f"module 'unseen.envs' has no attribute {name!r}")
