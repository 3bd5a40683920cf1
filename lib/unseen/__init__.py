"""What lets an agent act well in a task that it has never seen?

The public interface is the names in `__all__`.
Each is imported when it is first used, so that a command pays only for what it needs.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unseen import envs
    from unseen.analysis.tables import load_table
    from unseen.api import collect, evaluate, load_agent, load_model, train
    from unseen.pipeline.runs import sweep
    from unseen.text.api import drift, load_encoder
    from unseen.text.evaluation import evaluate_text

__version__ = "0.3.0"
__all__ = [
    "collect",
    "drift",
    "envs",
    "evaluate",
    "evaluate_text",
    "load_agent",
    "load_encoder",
    "load_model",
    "load_table",
    "sweep",
    "train",
]

# The module that defines each public name.
_HOMES = {
    "unseen.collect": "unseen.api",
    "unseen.envs.make": "unseen.envs.registration",
    "unseen.evaluate": "unseen.api",
    "unseen.load_agent": "unseen.api",
    "unseen.drift": "unseen.text.api",
    "unseen.evaluate_text": "unseen.text.evaluation",
    "unseen.load_encoder": "unseen.text.api",
    "unseen.load_model": "unseen.api",
    "unseen.load_table": "unseen.analysis.tables",
    "unseen.sweep": "unseen.pipeline.runs",
    "unseen.train": "unseen.api",
}

# Our files as this process found them. A run's key is made from these, and the run stops if they have changed since.
_SOURCES = {str(path): path.read_bytes() for path in Path(__file__).parent.rglob("*.py") if path.is_file()}


def __getattr__(name: str) -> Any:
    if name == "envs":
        return importlib.import_module("unseen.envs")
    if home := _HOMES.get(f"unseen.{name}"):
        return getattr(importlib.import_module(home), name)
    raise AttributeError(f"module 'unseen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
