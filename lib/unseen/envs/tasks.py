"""What a task's id says. It imports no game."""

from pathlib import Path

from unseen.config.custom import is_level
from unseen.envs.procgen.games import PREFIX, TASKS

RULES = "rules-"  # How the id of a task with a hidden rule starts.


def family_of(task: str) -> str:
    """`MiniHack`, `Procgen` or `rules`. A misspelt id gets the family that was probably meant."""
    if is_level(task):
        return "MiniHack"
    if task.lower().startswith(RULES):
        return "rules"
    return "Procgen" if "procgen" in task.lower() or PREFIX + task.lower() in TASKS else "MiniHack"


def short_name(task: str) -> str:
    """`MiniHack-Labyrinth-Small-v0` as the paper writes it: `Labyrinth-Small`. A level's file gives its name."""
    if is_level(task):
        return Path(task).stem
    return task.removeprefix(PREFIX).removeprefix("MiniHack-").removesuffix("-v0")
