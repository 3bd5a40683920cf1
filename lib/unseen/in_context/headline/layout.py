"""Who plays in the headline experiment, on which levels, and where its files are."""

from pathlib import Path

from unseen.config.schema import LEVELS_PER_SEED, SPLITS, Evaluation, Headline
from unseen.config.workspace import Workspace
from unseen.envs.tasks import check_task
from unseen.errors import UnseenError

# Each model, and its control that trains on one episode at a time.
CONTROLS = {"unseen": "unseen_single", "paper": "single"}
LEARNERS = (*CONTROLS, *CONTROLS.values())


def dataset_path(workspace: Workspace) -> Path:
    return workspace.artifacts / "collect"


def checkpoint_path(workspace: Workspace, agent: str, seed: int) -> Path:
    return workspace.artifacts / "train" / agent / f"seed-{seed}"


def scores_path(workspace: Workspace, agent: str, seed: int, task: str, shots: int) -> Path:
    return workspace.artifacts / "evaluate" / agent / f"seed-{seed}" / f"{task}-{shots}-shot.json"


def levels_for(evaluation: Evaluation, seed: int) -> range:
    """Each seed has levels of its own, so an interval over seeds also covers the choice of levels."""
    return SPLITS[evaluation.split][seed * LEVELS_PER_SEED :][: evaluation.levels]


def check_headline(headline: Headline) -> None:
    """What the schema cannot know: that tasks exist, and that the sections agree with each other."""
    for section, tasks in (("data", headline.data.tasks), ("evaluation", headline.evaluation.tasks)):
        for task in tasks:
            try:
                check_task(task)
            except UnseenError as error:
                raise UnseenError(f"params.yaml: headline.{section}.tasks: {error}") from None
    if both := sorted(set(headline.data.tasks) & set(headline.evaluation.tasks)):
        raise UnseenError(
            f"params.yaml: headline.evaluation.tasks: {both[0]} is also in headline.data.tasks, so it is not "
            "unseen. Remove it from one; `unseen evaluate` scores a model on any task."
        )
    for model in CONTROLS:
        needed = getattr(headline, model).episodes_per_sequence * len(headline.data.tasks)
        if headline.data.levels < needed:
            raise UnseenError(
                f"params.yaml: headline.data.levels: should be at least {needed}, "
                f"to fill headline.{model}.episodes_per_sequence in each task."
            )
