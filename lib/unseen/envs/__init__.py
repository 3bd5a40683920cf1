"""Games behind small, seeded Gymnasium interfaces."""

from unseen.envs.tasks import make

__all__ = ["make"]
