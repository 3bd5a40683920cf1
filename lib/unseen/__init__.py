"""What lets an agent act well in a task that it has never seen?

The public interface is `envs.make`, `load_table`, `load_agent`, `evaluate`, `load_encoder` and `sweep`.
Each is imported when it is first used, so that a command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unseen import envs
    from unseen.analysis.tables import load_table
    from unseen.in_context.api import evaluate, load_agent
    from unseen.pipeline.runs import sweep
    from unseen.text.encoders import load_encoder

__version__ = "0.2.0"
__all__ = ["envs", "evaluate", "load_agent", "load_encoder", "load_table", "sweep"]

_MODULES = {
    "evaluate": "in_context.api",
    "load_agent": "in_context.api",
    "load_encoder": "text.encoders",
    "load_table": "analysis.tables",
    "sweep": "pipeline.runs",
}


def __getattr__(name: str) -> Any:
    if name == "envs":
        return importlib.import_module("unseen.envs")
    if name in _MODULES:
        return getattr(importlib.import_module(f"unseen.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'unseen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
