"""Independent jobs on all cores. Workers end with their parent, however it ends."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from unseen.errors import UnseenError
from unseen.progress import Progress

# By default glibc hands each large tensor back to the kernel, and faults it in again: a sixth of a training step.
_ALLOCATOR = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold={2**28}:glibc.malloc.trim_threshold={2**28}"

_shares: Any = None  # In a worker: how much of each job is done, shared with the parent.
_running = 0


@dataclass(frozen=True)
class Job:
    """A call that stores its own result. `run` must be importable, so a notebook cannot define it."""

    run: Callable[[], object]
    done: bool = False
    cost: float = 1.0  # Relative to the other jobs, for the estimate of time left.


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def report_share(share: float) -> None:
    """Called from inside a long job, to say how much of it is done."""
    if _shares is not None:
        _shares[_running] = share


def run_jobs(label: str, jobs: Sequence[Job], workers: int = 0) -> None:
    """Run the jobs that are not done, the costliest first. 0 workers means one for each core."""
    todo = sorted((job for job in jobs if not job.done), key=lambda job: -job.cost)
    finished = sum(job.cost for job in jobs if job.done)
    progress = Progress(label, sum(job.cost for job in jobs), finished)
    if todo:
        os.environ.setdefault("GLIBC_TUNABLES", _ALLOCATOR)  # Read when a worker starts.
        context = multiprocessing.get_context("spawn")
        shares = context.RawArray("d", len(todo))
        lifeline, held = context.Pipe(duplex=False)
        count = min(workers or available_cores(), len(todo))
        with lifeline, held, ProcessPoolExecutor(count, context, _start_worker, (shares, lifeline)) as pool:
            try:
                pending = {pool.submit(_run, index, job.run) for index, job in enumerate(todo)}
                while pending:
                    ended, pending = wait(pending, timeout=1, return_when=FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    progress.update(finished + sum(job.cost * shares[i] for i, job in enumerate(todo)))
            except BrokenProcessPool:
                raise UnseenError(f"{label}: a worker died, perhaps for lack of memory. Run again to resume.") from None
            except BaseException:
                held.close()
                raise
    progress.finish()


def _start_worker(shares: Any, lifeline: Connection) -> None:
    global _shares
    _shares = shares
    os.environ.pop("GLIBC_TUNABLES", None)  # It would slow the small compilers that a worker starts.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    lifeline.poll(None)
    os._exit(1)


def _run(index: int, run: Callable[[], object]) -> None:
    global _running
    _running = index
    run()
    report_share(1.0)
