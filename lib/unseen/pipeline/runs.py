"""Independent jobs: on this machine's cores, through torchrun, or on a Slurm cluster."""

from collections.abc import Sequence

from unseen.config.workspace import EVERY_CORE, Executor
from unseen.pipeline import pool, slurm, torchrun
from unseen.pipeline.jobs import Job
from unseen.pipeline.progress import Progress


def run_jobs(label: str, jobs: Sequence[Job], executor: Executor = EVERY_CORE) -> None:
    """Run the jobs that are not done, the costliest first."""
    todo = sorted((job for job in jobs if not job.done), key=lambda job: -job.cost)
    finished = sum(job.cost for job in jobs if job.done)
    progress = Progress(label, sum(job.cost for job in jobs), finished)
    if todo:
        together = all(job.needs == "ranks" for job in todo) and torchrun.local_ranks(executor) > 1
        run = slurm.run if slurm.is_chosen(executor) else torchrun.run if together else pool.run
        run(label, todo, executor, lambda cost: progress.update(finished + cost))
    progress.finish()


def trains_apart(executor: Executor) -> bool:
    """Whether training gets processes of its own, and so cannot share a job with other work."""
    return slurm.is_chosen(executor) or torchrun.local_ranks(executor) > 1
