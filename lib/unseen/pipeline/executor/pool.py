"""Jobs in worker processes on this machine. Workers end with their parent, however it ends."""

import contextlib
import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any

from unseen.errors import UnseenError
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import Job, Needs, Report, available_cores, local_gpus, run_job

_TUNABLES = "GLIBC_TUNABLES"
# By default glibc hands each large tensor back to the kernel, and faults it in again: a sixth of a training step.
_ALLOCATOR = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold={2**28}:glibc.malloc.trim_threshold={2**28}"
_PER_GPU = 2  # Workers. One computes while the other steps its games.

_shares: Any = None  # In a worker: how much of each job is done, shared with the parent.
_seat = 0


def size(executor: Executor, needs: Needs) -> int:
    gpus = 0 if needs == "cpu" else local_gpus(executor.compute)
    return executor.workers or min(available_cores(), (1 if needs == "ranks" else _PER_GPU) * gpus or available_cores())


def run(label: str, jobs: Sequence[Job], executor: Executor, report: Report) -> None:
    """`report` is told the cost that is done."""

    def update(shares: Iterable[float]) -> None:
        report(sum(job.cost * share for job, share in zip(jobs, shares, strict=False)))

    if executor.workers == 1:
        for index, job in enumerate(jobs):
            run_job(job, executor.compute, 0, lambda share: update([1.0] * index + [share]))  # noqa: B023
        return
    context = multiprocessing.get_context("spawn")
    shares, (lifeline, held) = context.RawArray("d", len(jobs)), context.Pipe(duplex=False)
    seats = min(size(executor, needs) for needs in {job.needs for job in jobs})
    given = shares, context.Value("i"), lifeline
    waiting, running = dict(enumerate(jobs)), dict[Future[None], Job]()
    with lifeline, held, ProcessPoolExecutor(min(len(jobs), seats), context, _start_worker, given) as pool:
        try:
            while waiting or running:
                while (chosen := _next(waiting, list(running.values()), seats)) is not None:
                    with _allocator():  # Read when a worker starts, which `submit` does.
                        future = pool.submit(_run, chosen, jobs[chosen], executor.compute)
                    running[future] = waiting.pop(chosen)
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    future.result()
                    del running[future]
                update(list(shares))
        except BaseException as error:
            held.close()
            if isinstance(error, BrokenProcessPool):
                raise UnseenError(f"{label}: a worker died, perhaps for lack of memory. Run again to resume.") from None
            raise


def _next(waiting: dict[int, Job], running: Sequence[Job], seats: int) -> int | None:
    """The first job that may start now."""
    if len(running) == seats:
        return None
    crowded = 2 * sum(job.heavy for job in running) >= seats
    return next((index for index, job in waiting.items() if not (crowded and job.heavy)), None)


@contextlib.contextmanager
def _allocator() -> Iterator[None]:
    os.environ.setdefault(_TUNABLES, _ALLOCATOR)
    try:
        yield
    finally:
        _forget_allocator()


def _forget_allocator() -> None:
    """Our setting would slow the small compilers that NetHack starts. A user's own stays."""
    if os.environ.get(_TUNABLES) == _ALLOCATOR:
        del os.environ[_TUNABLES]


def _start_worker(shares: Any, seats: Any, lifeline: Connection) -> None:
    global _shares, _seat
    with seats.get_lock():
        _shares, _seat, seats.value = shares, seats.value, seats.value + 1
    _forget_allocator()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    lifeline.poll(None)
    os._exit(1)


def _run(index: int, job: Job, compute: Compute) -> None:
    run_job(job, compute, _seat, functools.partial(_shares.__setitem__, index))
