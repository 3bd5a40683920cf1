"""Parallel, resumable collection of expert episodes into a dataset."""

import functools
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from unseen.errors import UnseenError
from unseen.in_context.demonstrations import make_navigation, record
from unseen.in_context.store import Dataset, merge_datasets, write_dataset
from unseen.jobs import Job, run_jobs
from unseen.provenance import code_fingerprint, fingerprint, versions

_SHARD = 25  # Levels in a job: the most that a worker loses when it is killed.


@dataclass(frozen=True)
class Collection:
    """Everything that decides a dataset. Level and episode numbers are its only seeds."""

    tasks: tuple[str, ...]
    levels: tuple[int, int]  # From the first up to, but without, the second; in each task.
    episodes: int
    detour_episodes: int
    sticky: float

    @property
    def key(self) -> str:
        return fingerprint(asdict(self), code_fingerprint(__name__))


def collect(plan: Collection, out: Path, workers: int = 0, replace: bool = False) -> Dataset:
    """Collect into `out`, dropping failed episodes as the paper does. Finished work is not done again."""
    out = out.resolve()
    partial = out.with_name(f".{out.name}.partial")
    out.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(out.with_name(f".{out.name}.lock")):
        if _is_current(out, plan, replace):
            print("collect: up to date", flush=True)
            return Dataset(out)
        levels = range(*plan.levels)
        shards = {
            partial / plan.key / f"{task}-{levels[start]}": (task, levels[start : start + _SHARD])
            for task in plan.tasks
            for start in range(0, len(levels), _SHARD)
        }
        jobs = [
            Job(functools.partial(_collect_shard, plan, task, part, path), path.exists())
            for path, (task, part) in shards.items()
        ]
        run_jobs("collect", jobs, workers)
        if not any(len(Dataset(path)) for path in shards):
            shutil.rmtree(partial)
            raise UnseenError(f"the expert solved no episode of {', '.join(plan.tasks)}; nothing was stored.")
        merge_datasets(out, list(shards), _origin(plan))
        shutil.rmtree(partial)
    return Dataset(out)


def _is_current(out: Path, plan: Collection, replace: bool) -> bool:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return False
    try:
        if Dataset(out).origin.get("key") == plan.key:
            return True
        problem = f"{out} holds a dataset that was collected with other settings or code."
    except UnseenError as error:
        problem = str(error)
    if not replace:
        raise UnseenError(f"{problem} It was left as it is: choose another folder, or remove it.")
    return False


def _origin(plan: Collection) -> dict[str, Any]:
    return {
        "key": plan.key,
        "params": asdict(plan),
        "expert": "frontier planner",
        "code": code_fingerprint(__name__),
        "versions": versions(),
    }


def _collect_shard(plan: Collection, task: str, levels: range, path: Path) -> None:
    with make_navigation(task, plan.sticky) as env:
        episodes = [
            record(env, task, level, number, detours=number >= plan.episodes)
            for level in levels
            for number in range(plan.episodes + plan.detour_episodes)
        ]
    write_dataset(path, [episode for episode in episodes if episode.success], {})
