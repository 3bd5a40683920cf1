"""`unseen.envs.make`: the environment of any task."""

import os
import pkgutil
from typing import Any

import gymnasium as gym

from unseen.config.custom import is_level
from unseen.config.story_files import is_text_game
from unseen.envs.gymnasium_env import is_gymnasium
from unseen.envs.procgen.games import TASKS
from unseen.envs.sticky import StickyActions
from unseen.envs.tasks import PROCGEN, RULES
from unseen.errors import UnseenError

_ENTRY_POINTS = {
    "MiniHack": "unseen.envs.minihack_env:MiniHackEnv",
    "Procgen": "unseen.envs.procgen.env:ProcgenEnv",
    "rules": "unseen.extras.rules.env:RuleEnv",
    "Gymnasium": "unseen.envs.gymnasium_env:make_registered",
}


def family_of(task: str) -> str:
    """`MiniHack`, `Procgen`, `rules` or `Gymnasium`. A misspelt id gets the family that was probably meant."""
    if is_level(task):
        return "MiniHack"
    if is_gymnasium(task):
        return "Gymnasium"
    if task.lower().startswith(RULES):
        return "rules"
    return "Procgen" if "procgen" in task.lower() or PROCGEN + task.lower() in TASKS else "MiniHack"


def make(task: str | os.PathLike[str], sticky: float = 0.0) -> gym.Env[Any, Any]:
    """A Gymnasium environment in which `reset(seed=n)` gives level n, the same in every process.

    `task` is a MiniHack id, a Procgen game such as `procgen-ninja`, a task with a hidden rule such as
    `rules-goal-test-0`, the path of a `.des` file, or any id that `gymnasium.make` takes, if its actions are discrete.
    It may also be a text game, whose actions are commands: `zork1`, a story's path, or `twc-medium-test-0`.
    With probability `sticky`, a step repeats the previous executed action instead of the chosen one.
    `reset(seed=n, options={"episode": k})` gives the same level with the k-th stream of such repeats.
    """
    if not 0 <= sticky <= 1:
        raise UnseenError(f"sticky is a probability between 0 and 1, not {sticky}.")
    name = os.fspath(task)
    if is_text_game(name):
        return pkgutil.resolve_name("unseen.envs.text_env:TextEnv")(name, sticky)
    return StickyActions(pkgutil.resolve_name(_ENTRY_POINTS[family_of(name)])(name), sticky)
