"""What torchrun and Slurm start: one shard of a bundle. Started again, it passes over the jobs that it finished."""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from unseen.errors import UnseenError
from unseen.pipeline.executor import pool
from unseen.pipeline.executor.bundles import JobBundle
from unseen.pipeline.executor.settings import Compute
from unseen.pipeline.executor.torchrun import LIFELINE
from unseen.pipeline.jobs import Job, Report, run_job, working

_EVERY = 2.0  # Seconds between reports.


def work(bundle: JobBundle, shard: int) -> None:
    executor, shards = bundle.open()
    leads, told = os.environ.get("RANK", "0") == "0", time.monotonic()
    jobs = {f"{shard}-{number}.done": job for number, job in enumerate(shards[shard])}
    todo = {mark: job for mark, job in jobs.items() if bundle.hear(mark) is None}
    finished = sum(job.cost for mark, job in jobs.items() if mark not in todo)

    def report(cost: float) -> None:
        nonlocal told
        if leads and time.monotonic() - told > _EVERY:
            bundle.tell(f"{shard}.cost", finished + cost)
            told = time.monotonic()

    marking = [replace(job, run=functools.partial(_mark, job.run, bundle, mark)) for mark, job in todo.items()]
    if "TORCHELASTIC_RUN_ID" in os.environ:
        _as_a_rank(marking if leads else list(todo.values()), executor.compute, report)
    elif todo:
        pool.run(f"shard {shard}", marking, executor, report)
    if leads:
        bundle.tell(f"{shard}.cost", sum(job.cost for job in jobs.values()))
        bundle.tell(f"{shard}.done")


def _mark(run: Callable[[], object], bundle: JobBundle, mark: str) -> None:
    run()
    bundle.tell(mark)


def _as_a_rank(jobs: Sequence[Job], compute: Compute, report: Report) -> None:
    from torch import distributed

    from unseen.pipeline.devices import device

    seat, done = int(os.environ["LOCAL_RANK"]), 0.0
    with working(compute, seat):
        distributed.init_process_group("nccl" if device().type == "cuda" else "gloo")
    for job in jobs:
        run_job(job, compute, seat, lambda share: report(done + share * job.cost))  # noqa: B023
        done += job.cost
        distributed.barrier()
    distributed.destroy_process_group()


def _exit_when_closed() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(folder: str, digest: str, shard: str) -> None:
    if LIFELINE in os.environ:
        threading.Thread(target=_exit_when_closed, daemon=True).start()
    bundle = JobBundle(Path(folder), digest)
    try:
        work(bundle, int(shard))
    except (UnseenError, OSError) as error:
        bundle.tell(f"{shard}.error", error)
        raise


if __name__ == "__main__":
    from unseen.pipeline.executor import worker  # Under its own name, by which the pool's processes find `_mark`.

    worker.main(*sys.argv[1:])
