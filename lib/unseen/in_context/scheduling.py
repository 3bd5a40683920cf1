"""Hands runs to the executor: collection in shards, training at the executor's precision, and play in groups."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from unseen.errors import UnseenError
from unseen.files import filling, is_vacant, require_vacant
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset, merge_datasets, write_dataset
from unseen.pipeline.executor.dispatch import run_all, run_jobs
from unseen.pipeline.executor.settings import EVERY_CORE, Executor
from unseen.pipeline.jobs import Job, report_share
from unseen.pipeline.progress import Progress

if TYPE_CHECKING:
    from unseen.in_context.evaluation import EvaluationRun, EvaluationSpec
    from unseen.in_context.training import TrainingRun


def collect_all(plans: Mapping[Path, Collection], executor: Executor = EVERY_CORE, overwrite: bool = False) -> None:
    """Collect the datasets that are missing. Their shards share the workers, and a finished shard is kept."""
    with contextlib.ExitStack() as locks:
        missing = {}
        for out, plan in sorted(((out.resolve(), plan) for out, plan in plans.items()), key=lambda each: each[0]):
            out.parent.mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(out.with_name(f".{out.name}.lock")))
            if is_vacant(out) or not _is_current(out, plan, overwrite):
                partial = out.with_name(f".{out.name}.partial")
                missing[out] = plan, {partial / str(number): each for number, each in enumerate(plan.shards())}
        run_all("collect", {path: shard for _, each in missing.values() for path, shard in each.items()}, executor)
        for out, (plan, shards) in missing.items():
            solved = any(len(Dataset(path)) for path in shards)
            if solved:
                with filling(out) if is_vacant(out) else contextlib.nullcontext(out) as target:
                    merge_datasets(target, list(shards), plan.origin(plan.key))
            shutil.rmtree(next(iter(shards)).parent)
            if not solved:
                tasks = ", ".join(task.name for task in plan.tasks)
                raise UnseenError(f"the expert solved no episode of {tasks}; nothing was stored.")


def _is_current(out: Path, plan: Collection, overwrite: bool) -> bool:
    """Unless it may be overwritten, a folder that holds anything else is an error."""
    if (is_current := plan.is_stored(out, plan.key)) or overwrite:
        return is_current
    try:
        Dataset(out).verify()
        problem = f"{out} holds a dataset that was collected with other settings or code."
    except UnseenError as error:
        problem = str(error)
    raise UnseenError(f"{problem} It was left as it is: choose another folder, or remove it.")


def collect_here(shards: Sequence[Collection], out: Path, origin: dict[str, Any]) -> Dataset:
    """In this process, for an expert or an environment that no key describes and no worker could import.

    So it always records. A dataset that is already in `out` stays, and it is an error unless it has the same episodes.
    """
    earlier = None if is_vacant(out) or not (out / "manifest.json").exists() else Dataset(out).verify()
    if earlier is None:
        require_vacant(out)
    (home := out if earlier is None and out.exists() else out.resolve().parent).mkdir(parents=True, exist_ok=True)
    with (
        filling(out) if earlier is None else contextlib.nullcontext() as target,
        tempfile.TemporaryDirectory(".tmp", ".shards.", home) as scratch,
    ):
        parts, progress = (
            [Path(scratch, str(number)) for number in range(len(shards))],
            Progress("collect", len(shards)),
        )
        for done, (path, shard) in enumerate(zip(parts, shards, strict=True), 1):
            write_dataset(path, shard.record(), {})
            progress.update(done)
        merge_datasets(whole := target or Path(scratch, "whole"), parts, origin)
        if not len(new := Dataset(whole)):
            tasks = ", ".join(dict.fromkeys(shard.tasks[0].name for shard in shards))
            raise UnseenError(f"the expert solved no episode of {tasks}; nothing was stored.")
        if earlier is not None and any(
            new.manifest[key] != earlier.manifest.get(key) for key in ("tasks", "checksums")
        ):
            raise UnseenError(
                f"{out} holds a dataset with other episodes. It was left as it is: choose another folder, or remove it."
            )
    progress.finish()
    return Dataset(out)


def train_all(label: str, runs: Mapping[Path, "TrainingRun"], executor: Executor) -> None:
    precision = executor.precision()
    run_all(label, {out: replace(run, precision=precision) for out, run in runs.items()}, executor)


def evaluate_all(label: str, runs: Mapping[Path, "EvaluationRun"], executor: Executor) -> None:
    """The runs of a spec are one job, so that its demonstrations are recorded once."""
    precision, groups = executor.precision(), dict[tuple["EvaluationSpec", bool], list[Job]]()
    for out, run in runs.items():
        job = replace(run, precision=precision).job(out)
        groups.setdefault((run.spec, job.done), []).append(job)
    jobs = [
        Job(functools.partial(_in_turn, [job.run for job in group]), done, sum(job.cost for job in group), "gpu")
        for (_, done), group in groups.items()
    ]
    run_jobs(label, jobs, executor)


def _in_turn(calls: Sequence[Callable[[], object]]) -> None:
    for number, call in enumerate(calls, 1):
        call()
        report_share(number / len(calls))
