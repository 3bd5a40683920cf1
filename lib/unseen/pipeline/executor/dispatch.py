"""Hands jobs to this machine's workers, or to Slurm."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from unseen.pipeline.executor import pool, slurm
from unseen.pipeline.executor.settings import EVERY_CORE, Executor
from unseen.pipeline.jobs import Job
from unseen.pipeline.keys import Run
from unseen.pipeline.progress import Progress


def run_all(label: str, runs: Mapping[Path, Run], executor: Executor = EVERY_CORE) -> None:
    """Do each run whose path holds no result, or one from other settings, inputs or code."""
    run_jobs(label, [run.job(out) for out, run in runs.items()], executor)


def run_jobs(label: str, jobs: Sequence[Job], executor: Executor = EVERY_CORE) -> None:
    """Run the jobs that are not done, the costliest first."""
    todo = sorted((job for job in jobs if not job.done), key=lambda job: -job.cost)
    finished = sum(job.cost for job in jobs if job.done)
    progress = Progress(label, sum(job.cost for job in jobs), finished)

    def report(shares: Sequence[float]) -> None:
        progress.update(finished + sum(job.cost * share for job, share in zip(todo, shares, strict=True)))

    if todo:
        (slurm.run if executor.uses_slurm else pool.run)(label, todo, executor, report)
    progress.finish()
