"""What a task's id says. It imports no game."""

from pathlib import Path

from unseen.config.custom import is_level

PROCGEN, RULES = "procgen-", "rules-"  # How the ids of a Procgen game and of a task with a hidden rule start.


def without_module(task: str) -> str:
    """Gymnasium imports the module of a `module:id`. A name that comes from a stored file must choose no code."""
    return task if is_level(task) else task.rpartition(":")[2]


def short_name(task: str) -> str:
    """`MiniHack-Labyrinth-Small-v0` as the paper writes it: `Labyrinth-Small`. A level's file gives its name."""
    if is_level(task):
        return Path(task).stem
    return without_module(task).removeprefix(PROCGEN).removeprefix("MiniHack-").removesuffix("-v0")
