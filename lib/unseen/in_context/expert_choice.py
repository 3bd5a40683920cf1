"""Who plays MiniHack's training levels: the planner, or an E3B agent for each task."""

from collections.abc import Callable, Iterable
from pathlib import Path

from unseen.config.schema import Data
from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.envs.minihack_env import Observation
from unseen.in_context.procgen.expert import PLANNER, ExpertSpec


def minihack_experts(workspace: Workspace, data: Data, tasks: Iterable[str], folder: Path) -> dict[str, ExpertSpec]:
    if data.expert == "planner":
        return dict.fromkeys(tasks, PLANNER)
    from unseen.in_context.learned.experts import train_experts  # It needs torch.

    return train_experts(dict.fromkeys(tasks, range(data.levels)), workspace.params.e3b, folder, workspace.executor)


def advice(teacher: ExpertSpec, level: int, episode: int) -> Callable[[Observation], int] | None:
    """For `demonstrations.record`, where None is the planner."""
    if teacher == PLANNER:
        return None
    from unseen.in_context.learned.experts import Learned

    return Learned(teacher, generator("advice", level, episode)).advise
