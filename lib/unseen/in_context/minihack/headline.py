"""What the headline's notebooks and commands share: its agents' names, its files, its checks and its training set."""

from pathlib import Path
from typing import TYPE_CHECKING

from unseen.config.custom import load_class, locate
from unseen.config.seeds import SPLIT_SIZE
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError, about_key
from unseen.files import content_key
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset, merge_datasets
from unseen.in_context.minihack.experts import with_experts
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.scheduling import collect_all
from unseen.in_context.task_lists import check_tasks
from unseen.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from unseen.in_context.minihack.settings import Headline

# Each model, and its control that trains on one episode at a time.
CONTROLS = {"transformer": "transformer_single", "paper": "single", "unseen": "unseen_single"}
BASELINES = ("random", "hashmap", "nearest", "homing", "expert")


def dataset_path(workspace: Workspace) -> Path:
    return workspace.artifacts / "collect"


def checkpoint_path(workspace: Workspace, agent: str, seed: int) -> Path:
    return workspace.artifacts / "train" / agent / f"seed-{seed}"


def scores_path(workspace: Workspace, agent: str, seed: int, task: str, shots: int) -> Path:
    return workspace.artifacts / "evaluate" / agent / f"seed-{seed}" / f"{short_name(task)}-{shots}-shot.json"


def collect_training_set(workspace: Workspace) -> Dataset:
    """The episodes that every model and seed trains on: the expert's, or a copy of the user's own dataset."""
    headline, out = workspace.params.headline, dataset_path(workspace)
    check_headline(headline)
    if headline.dataset:
        given = own_dataset(headline)
        merge_datasets(out, [given.path], {"key": content_key(given.path), "copied": given.origin})
        return Dataset(out)
    data, folder = headline.data, workspace.artifacts / "e3b" / "headline"
    tasks = tuple(with_experts(workspace, data, data.tasks, folder).values())
    plan = Collection(tasks, range(data.levels // len(tasks)), data.episodes, data.detour_episodes, data.sticky)
    collect_all({out: plan}, workspace.executor, overwrite=True)
    return Dataset(out)


def own_dataset(headline: "Headline") -> Dataset:
    """It is held to the rules of the data that we collect."""
    with about_key("headline.dataset"):
        dataset = Dataset(locate(headline.dataset))
        if set(dataset.tasks) != set(headline.data.tasks):
            raise UnseenError(f"it has {', '.join(dataset.tasks)}. List the same in headline.data.tasks.")
        if (last := dataset.index["level"].max()) >= SPLIT_SIZE:
            raise UnseenError(f"it has level {last}, and those from {SPLIT_SIZE:,} are for validation and tests.")
    return dataset


def check_headline(headline: "Headline") -> None:
    """What the settings classes cannot know: that tasks and the user's files exist, and that the sections agree."""
    check_tasks(
        MiniHackTask,
        {"headline.data.tasks": headline.data.tasks},
        {"headline.evaluation.tasks": headline.evaluation.tasks},
    )
    for model in headline.recipes:
        needed = getattr(headline, model).episodes_per_sequence * len(headline.data.tasks)
        if headline.data.levels < needed:
            raise UnseenError(
                f"params.yaml: headline.data.levels: should be at least {needed}, "
                f"to fill headline.{model}.episodes_per_sequence in each task."
            )
    if headline.dataset:
        own_dataset(headline)
    for key, method in (("agents", "act"), ("models", "forward")):
        for name, source in getattr(headline, key).items():
            with about_key(f"headline.{key}.{name}"):
                if name in (*CONTROLS, *CONTROLS.values(), *BASELINES):
                    raise UnseenError("one of our agents has this name. Choose another.")
                if name in headline.agents and name in headline.models:
                    raise UnseenError("headline.agents and headline.models both have this name. Rename one.")
                load_class(source, method)
