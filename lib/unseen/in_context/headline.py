"""What the headline's notebooks and commands share: its agents' names, its files, its checks and its training set."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from unseen.config.custom import is_agent, load_class, locate
from unseen.config.seeds import SPLIT_SIZE, SPLITS
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.files import content_key
from unseen.in_context.collection import Collection, collect, minihack_experts
from unseen.in_context.store import Dataset, merge_datasets
from unseen.in_context.task_lists import check_tasks
from unseen.params import Headline
from unseen.pipeline.workspace import Workspace

# Each model, and its control that trains on one episode at a time.
CONTROLS = {"transformer": "transformer_single", "paper": "single", "unseen": "unseen_single"}
BASELINES = ("random", "hashmap", "nearest", "homing", "expert")
_ONCE_FREE = ("transformer", "homing")  # A params.yaml of release 0.1.0 may give these names to agents of its own.


def trained_agents(headline: Headline) -> tuple[str, ...]:
    """Our models, their controls, and the user's models."""
    return (*CONTROLS, *CONTROLS.values(), *headline.models)


def own_agents(headline: Headline) -> dict[str, str]:
    """The source of each of the user's agents that need no training, by its name in tables."""
    return {f"{name}_custom" if name in _ONCE_FREE else name: source for name, source in headline.agents.items()}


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
    data = headline.data
    levels = SPLITS["train"][: data.levels // len(data.tasks)]
    experts = minihack_experts(workspace, data, data.tasks, workspace.artifacts / "e3b" / "headline")
    terms = data.tasks, (levels.start, levels.stop), data.episodes, data.detour_episodes, data.sticky
    return collect(Collection(*terms, experts=tuple(experts.values())), out, workspace.executor, replace=True)


def own_dataset(headline: Headline) -> Dataset:
    """It is held to the rules of the data that we collect."""
    with _blaming("dataset"):
        dataset = Dataset(locate(headline.dataset))
        if set(dataset.tasks) != set(headline.data.tasks):
            raise UnseenError(f"it has {', '.join(dataset.tasks)}. List the same in headline.data.tasks.")
        if (last := dataset.index["level"].max()) >= SPLIT_SIZE:
            raise UnseenError(f"it has level {last}, and those from {SPLIT_SIZE:,} are for validation and tests.")
    return dataset


def check_headline(headline: Headline) -> None:
    """What the schema cannot know: that tasks and the user's files exist, and that the sections agree."""
    check_tasks({"headline.data.tasks": headline.data.tasks}, {"headline.evaluation.tasks": headline.evaluation.tasks})
    for model in CONTROLS:
        needed = getattr(headline, model).episodes_per_sequence * len(headline.data.tasks)
        if headline.data.levels < needed:
            raise UnseenError(
                f"params.yaml: headline.data.levels: should be at least {needed}, "
                f"to fill headline.{model}.episodes_per_sequence in each task."
            )
    if headline.dataset:
        own_dataset(headline)
    ours = {*CONTROLS, *CONTROLS.values(), *BASELINES}
    for key, method, taken in (("agents", "act", ours - set(_ONCE_FREE)), ("models", "forward", ours)):
        for name, source in getattr(headline, key).items():
            with _blaming(f"{key}.{name}"):
                if name in taken:
                    raise UnseenError("one of our agents has this name. Choose another.")
                if name in headline.agents and name in headline.models:
                    raise UnseenError("headline.agents and headline.models both have this name. Rename one.")
                if not is_agent(source):
                    raise UnseenError(f"should be FILE.py:CLASS, not '{source}'.")
                load_class(source, method)


@contextlib.contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except UnseenError as error:
        raise UnseenError(f"params.yaml: headline.{key}: {error}") from None
