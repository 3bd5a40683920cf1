"""Task ids, and the environment for each."""

import gymnasium as gym

from unseen.envs.minihack_env import MiniHackEnv, Observation
from unseen.envs.minihack_game import task_ids
from unseen.envs.sticky import StickyActions
from unseen.errors import UnseenError, suggest


def check_task(task: str) -> str:
    """Return `task` if it exists; otherwise say which task was probably meant."""
    if task in task_ids():
        return task
    hint = suggest(f"MiniHack-{task}-v0" if "minihack" not in task.lower() else task, task_ids())
    raise UnseenError(f"unknown task '{task}'. {hint}")


def short_name(task: str) -> str:
    """`MiniHack-Labyrinth-Small-v0` as the paper writes it: `Labyrinth-Small`."""
    return task.removeprefix("MiniHack-").removesuffix("-v0")


def make(task: str, *, sticky: float = 0.0) -> gym.Env[Observation, int]:
    """A Gymnasium environment in which `reset(seed=n)` gives level n, the same in every process.

    With probability `sticky`, a step repeats the previous executed action instead of the chosen one.
    `reset(seed=n, options={"episode": k})` gives the same level with the k-th stream of such repeats.
    """
    if not 0 <= sticky <= 1:
        raise UnseenError(f"sticky is a probability between 0 and 1, not {sticky}.")
    return StickyActions(MiniHackEnv(check_task(task)), sticky)
