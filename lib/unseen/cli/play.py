"""`unseen collect` and `unseen evaluate`."""

from pathlib import Path

from unseen.analysis.tables import require_ours, write_csv
from unseen.config.workspace import Executor
from unseen.envs.procgen.games import is_procgen
from unseen.envs.tasks import check_task
from unseen.in_context import api, collection
from unseen.in_context.evaluation import COLUMNS


def collect(task: str, levels: range, episodes: int, sticky: float, workers: int, out: Path) -> None:
    plan = collection.Collection((check_task(task),), (levels.start, levels.stop), episodes, 0, sticky)
    dataset, tried = collection.collect(plan, out, Executor(workers)), len(levels) * episodes
    verb = "scored in" if is_procgen(task) else "solved"
    print(f"The expert {verb} {len(dataset)} of {tried} episodes. They are in {out}.")


def evaluate(
    agent: str,
    task: str,
    levels: range,
    episodes: int,
    sticky: float,
    shots: list[int],
    seed: int,
    out: Path,
    demonstrations: str = "same_level",
) -> None:
    require_ours(out, COLUMNS)
    out.parent.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made is reported before the play.
    table = api.evaluate(agent, task, levels, shots, episodes, sticky, demonstrations, seed)
    write_csv(out.resolve(), table)
    print(table.groupby("shots", as_index=False)[["return", "success", "steps"]].mean().round(3).to_string(index=False))
    print(f"A row for each episode is in {out}.")
