"""What lets an agent act well in a task that it has never seen?"""

import importlib
from types import ModuleType

__version__ = "0.1.0"


def __getattr__(name: str) -> ModuleType:
    """Let `import unseen` reach `unseen.envs` without every command paying for its import."""
    if name == "envs":
        return importlib.import_module("unseen.envs")
    raise AttributeError(f"module 'unseen' has no attribute {name!r}")
