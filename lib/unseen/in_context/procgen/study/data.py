"""The training data: a dataset for each training game. No other game's frame is stored."""

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.in_context.collection import Collection, collect_all
from unseen.in_context.procgen.study.experts import teachers
from unseen.in_context.procgen.study.layout import dataset_path, obstacle
from unseen.in_context.store import Dataset


def collect_training_sets(workspace: Workspace) -> pd.DataFrame:
    """Collect what is missing, and describe each dataset."""
    if obstacle(workspace, "data"):
        return pd.DataFrame()
    data, experts = workspace.params.procgen.data, teachers(workspace)
    plans = {
        dataset_path(workspace, task): Collection(
            (task,), (0, data.levels), data.episodes, 0, data.sticky, 2, data.step_limit, (experts[task],)
        )
        for task in data.tasks
    }
    collect_all(plans, workspace.executor, replace=True)
    indices = {short_name(plan.tasks[0]): Dataset(path).index for path, plan in plans.items()}
    sizes = {game: (len(set(index["level"])), len(index), index["length"].sum()) for game, index in indices.items()}
    return pd.DataFrame.from_dict(sizes, orient="index", columns=["levels", "episodes", "frames"])
