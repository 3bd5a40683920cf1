"""`unseen collect` and `unseen evaluate`."""

from dataclasses import replace
from pathlib import Path

from unseen import api
from unseen.analysis.tables import require_ours, write_csv
from unseen.config.custom import is_agent
from unseen.errors import UnseenError
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset
from unseen.in_context.play import COLUMNS
from unseen.in_context.scheduling import collect_all
from unseen.in_context.user_agent import UserAgent
from unseen.pipeline.executor.settings import Executor
from unseen.registry import task_named


def collect(task: str, levels: range, episodes: int, sticky: float, workers: int, out: Path, expert: str = "") -> None:
    if expert and not is_agent(expert):
        raise UnseenError(f"--expert should be a class of yours, as FILE.py:CLASS, not '{expert}'.")
    played = replace(task_named(task), expert=UserAgent(expert) if expert else None)
    played.require_expert()
    collect_all({out: Collection((played,), levels, episodes, 0, sticky)}, Executor(workers))
    verb = "scored in" if played.shows_failures else "solved"
    print(f"The expert {verb} {len(Dataset(out.resolve()))} of {len(levels) * episodes} episodes. They are in {out}.")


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
    dataset: Path | None = None,
) -> None:
    require_ours(out, COLUMNS)
    out.parent.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made is reported before the play.
    table = api.evaluate(agent, task, levels, shots, episodes, sticky, demonstrations, seed, dataset)
    write_csv(out.resolve(), table)
    print(table.groupby("shots", as_index=False)[["return", "success", "steps"]].mean().round(3).to_string(index=False))
    print(f"A row for each episode is in {out}.")
