"""Who demonstrates MiniHack's training levels: the planner, or an E3B agent for each task."""

from collections.abc import Iterable
from pathlib import Path

from unseen.envs.tasks import short_name
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.settings import Data
from unseen.pipeline.executor.dispatch import run_all
from unseen.pipeline.workspace import Workspace


def with_experts(workspace: Workspace, data: Data, names: Iterable[str], folder: Path) -> dict[str, MiniHackTask]:
    """Each task with the expert that `data` asks for. An E3B agent that is missing is trained into `folder`."""
    if data.expert == "planner":
        return {name: MiniHackTask(name, longest_detour=data.longest_detour) for name in names}
    from unseen.in_context.minihack.e3b import E3bRun  # These need torch.
    from unseen.in_context.ppo import LearnedExpert

    settings, levels = workspace.params.e3b, range(data.levels)
    runs = {folder / short_name(name): E3bRun(MiniHackTask(name), levels, settings) for name in names}
    run_all("train experts", runs, workspace.executor)
    return {run.task.name: MiniHackTask(run.task.name, LearnedExpert(run, out)) for out, run in runs.items()}
