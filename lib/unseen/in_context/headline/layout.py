"""Who plays in the headline experiment, on which levels, and where its files are."""

from pathlib import Path

from unseen.config.schema import Headline
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.in_context.task_lists import check_tasks

# Each model, and its control that trains on one episode at a time.
CONTROLS = {"transformer": "transformer_single", "paper": "single", "unseen": "unseen_single"}
LEARNERS = (*CONTROLS, *CONTROLS.values())


def dataset_path(workspace: Workspace) -> Path:
    return workspace.artifacts / "collect"


def checkpoint_path(workspace: Workspace, agent: str, seed: int) -> Path:
    return workspace.artifacts / "train" / agent / f"seed-{seed}"


def scores_path(workspace: Workspace, agent: str, seed: int, task: str, shots: int) -> Path:
    return workspace.artifacts / "evaluate" / agent / f"seed-{seed}" / f"{short_name(task)}-{shots}-shot.json"


def check_headline(headline: Headline) -> None:
    """What the schema cannot know: that tasks exist, and that the sections agree with each other."""
    check_tasks({"headline.data.tasks": headline.data.tasks}, {"headline.evaluation.tasks": headline.evaluation.tasks})
    for model in CONTROLS:
        needed = getattr(headline, model).episodes_per_sequence * len(headline.data.tasks)
        if headline.data.levels < needed:
            raise UnseenError(
                f"params.yaml: headline.data.levels: should be at least {needed}, "
                f"to fill headline.{model}.episodes_per_sequence in each task."
            )
