"""The headline's training set."""

import pandas as pd

from unseen.config.custom import locate
from unseen.config.schema import SPLIT_SIZE, SPLITS, Headline
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.in_context.collection import Collection, collect
from unseen.in_context.expert_choice import minihack_experts
from unseen.in_context.headline.layout import check_headline, dataset_path
from unseen.in_context.store import Dataset, merge_datasets


def collect_training_set(workspace: Workspace) -> Dataset:
    check_headline(workspace.params.headline)
    if workspace.params.headline.dataset:
        given = own_dataset(workspace.params.headline)
        merge_datasets(dataset_path(workspace), [given.path], given.origin)
        return Dataset(dataset_path(workspace))
    data = workspace.params.headline.data
    levels = SPLITS["train"][: data.levels // len(data.tasks)]
    teachers = minihack_experts(workspace, data, data.tasks, workspace.artifacts / "e3b" / "headline")
    terms = data.tasks, (levels.start, levels.stop), data.episodes, data.detour_episodes, data.sticky
    plan = Collection(*terms, teachers=tuple(teachers.values()))
    return collect(plan, dataset_path(workspace), workspace.executor, replace=True)


def own_dataset(headline: Headline) -> Dataset:
    """It is held to the rules of the data that we collect."""
    try:
        dataset = Dataset(locate(headline.dataset))
        if set(dataset.tasks) != set(headline.data.tasks):
            raise UnseenError(f"it has {', '.join(dataset.tasks)}. List the same in headline.data.tasks.")
        if (last := dataset.index["level"].max()) >= SPLIT_SIZE:
            raise UnseenError(f"it has level {last}, and those from {SPLIT_SIZE:,} are for validation and tests.")
    except UnseenError as error:
        raise UnseenError(f"params.yaml: headline.dataset: {error}") from None
    return dataset


def describe(dataset: Dataset) -> pd.DataFrame:
    """For each task, with and without detours: how often the expert succeeded, and on how many maps."""
    episodes = pd.DataFrame(
        (episode.task, episode.detours, episode.layout, len(episode), float(episode.steps["reward"].sum()))
        for episode in map(dataset.__getitem__, range(len(dataset)))
    ).set_axis(["task", "detours", "layout", "steps", "reward"], axis=1)
    summary = episodes.groupby(["task", "detours"], as_index=False).agg(
        episodes=("steps", "size"),
        distinct_maps=("layout", "nunique"),
        mean_steps=("steps", "mean"),
        mean_return=("reward", "mean"),
    )
    if plan := dataset.origin.get("params"):  # Another program's data does not say what it tried.
        per_level = summary["detours"].map({False: plan["episodes"], True: plan["detour_episodes"]})
        summary["expert_success"] = summary["episodes"] / (per_level * len(range(*plan["levels"])))
    return summary.round(3)
