"""Parallel, resumable collection of expert episodes into a dataset."""

import contextlib
import functools
import itertools
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from unseen.envs.procgen.games import is_procgen
from unseen.envs.rules.catalogue import is_rule
from unseen.envs.tasks import make_navigation, short_name
from unseen.errors import UnseenError
from unseen.files import filling, is_vacant
from unseen.fingerprints import code_fingerprint
from unseen.in_context.demonstrations import record
from unseen.in_context.episodes import Episode
from unseen.in_context.expert import PLANNER, ExpertSpec
from unseen.in_context.settings import Data
from unseen.in_context.store import Dataset, merge_datasets, write_dataset
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import EVERY_CORE, Executor
from unseen.pipeline.jobs import Job
from unseen.pipeline.keys import run_key
from unseen.pipeline.workspace import Workspace
from unseen.provenance import versions

_EXPERTS = ("frontier planner", "E3B"), ("planner", "PPO")
_SHARD = 25  # Levels in a job: the most that a worker loses when it is killed.


@dataclass(frozen=True)
class Collection:
    """Everything that decides a dataset. Level and episode numbers are its only seeds."""

    tasks: tuple[str, ...]
    levels: tuple[int, int]  # From the first up to, but without, the second; in each task.
    episodes: int
    detour_episodes: int
    sticky: float
    tries: int = 1  # For each episode, before it is given up.
    step_limit: int | None = None  # For Procgen.
    experts: tuple[ExpertSpec, ...] = ()  # One for each task, unless the planner plays them all.
    staggered: bool = False  # Whether each task's levels follow the last task's, in place of having the same numbers.

    def levels_of(self, task: str) -> range:
        first, end = self.levels
        shift = self.staggered * self.tasks.index(task) * (end - first)
        return range(first + shift, end + shift)

    def expert(self, task: str) -> ExpertSpec:
        return self.experts[self.tasks.index(task)] if self.experts else PLANNER

    @property
    def key(self) -> str:
        return run_key(self)


def collect(plan: Collection, out: Path, executor: Executor = EVERY_CORE, replace: bool = False) -> Dataset:
    """Collect into `out`, dropping failed episodes as the paper does. Finished work is not done again."""
    collect_all({out: plan}, executor, replace)
    return Dataset(out.resolve())


def collect_all(plans: Mapping[Path, Collection], executor: Executor = EVERY_CORE, replace: bool = False) -> None:
    """Several datasets, whose shards share the workers."""
    with contextlib.ExitStack() as locks:
        jobs, missing = [], {}
        for out, plan in sorted((out.resolve(), plan) for out, plan in plans.items()):
            out.parent.mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(out.with_name(f".{out.name}.lock")))
            if not _is_current(out, plan, replace):
                missing[out] = plan
                for path, (task, part) in _shards(plan, out).items():
                    jobs.append(Job(functools.partial(_collect_shard, plan, task, part, path), path.exists()))
        run_jobs("collect", jobs, executor)
        for out, plan in missing.items():
            shards = list(_shards(plan, out))
            solved = any(len(Dataset(path)) for path in shards)
            if solved:
                with filling(out) if is_vacant(out) else contextlib.nullcontext(out) as target:
                    merge_datasets(target, shards, _origin(plan))
            shutil.rmtree(shards[0].parents[1])
            if not solved:
                raise UnseenError(f"the expert solved no episode of {', '.join(plan.tasks)}; nothing was stored.")


def _shards(plan: Collection, out: Path) -> dict[Path, tuple[str, range]]:
    folder = out.with_name(f".{out.name}.partial") / plan.key
    return {
        folder / f"{short_name(task)}-{levels[start]}": (task, levels[start : start + _SHARD])
        for task, levels in zip(plan.tasks, map(plan.levels_of, plan.tasks), strict=True)
        for start in range(0, len(levels), _SHARD)
    }


def _is_current(out: Path, plan: Collection, replace: bool) -> bool:
    if is_vacant(out):
        return False
    try:
        if (stored := Dataset(out)).origin.get("key") == plan.key:
            stored.verify()
            return True
        problem = f"{out} holds a dataset that was collected with other settings or code."
    except UnseenError as error:
        problem = str(error)
    if not replace:
        raise UnseenError(f"{problem} It was left as it is: choose another folder, or remove it.")
    return False


def _origin(plan: Collection) -> dict[str, Any]:
    task, spec = plan.tasks[0], plan.expert(plan.tasks[0])
    ours = "planner that is told the rule" if is_rule(task) else _EXPERTS[is_procgen(task)][spec != PLANNER]
    return {
        "key": plan.key,
        "params": asdict(plan),
        "expert": spec.source.rpartition(":")[2] or ours,
        "code": code_fingerprint(__name__),
        "versions": versions(),
    }


def _collect_shard(plan: Collection, task: str, levels: range, path: Path) -> None:
    count = plan.episodes + plan.detour_episodes
    expert, limit = plan.expert(task), plan.step_limit
    episodes: list[Episode] = []
    with make_navigation(task, plan.sticky) as env:
        for level, number in itertools.product(levels, range(count)):
            streams = range(number, count * plan.tries, count)
            tried = (
                record(env, task, level, stream, number >= plan.episodes, expert=expert, step_limit=limit)
                for stream in streams
            )
            episodes += itertools.islice((episode for episode in tried if episode.is_worth_keeping), 1)
    write_dataset(path, episodes, {})


def minihack_experts(workspace: Workspace, data: Data, tasks: Iterable[str], folder: Path) -> dict[str, ExpertSpec]:
    """Who plays each task's training levels: the planner, or an E3B agent that is trained into `folder`."""
    if data.expert == "planner":
        return dict.fromkeys(tasks, PLANNER)
    from unseen.in_context.learned_experts import train_experts  # It needs torch.

    return train_experts(dict.fromkeys(tasks, range(data.levels)), workspace.params.e3b, folder, workspace.executor)
