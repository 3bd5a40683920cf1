"""Jobs in worker processes on this machine.

Each call starts its own workers, so none holds the code of before an edit. They end with their parent, however it ends.
"""

import contextlib
import functools
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from unseen.config.main_script import starting_for
from unseen.errors import UnseenError
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import Job, Needs, available_cores, local_gpus, run_job, working

ReportShares = Callable[[Sequence[float]], None]  # It is given the share of each job that is done.

_TUNABLES = "GLIBC_TUNABLES"
# By default glibc hands each large tensor back to the kernel, and faults it in again: a sixth of a training step.
_ALLOCATOR = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold={2**28}:glibc.malloc.trim_threshold={2**28}"
_PER_GPU = 2  # Workers. One computes while the other steps its games.

_shares: Any = None  # In a worker: how much of each job is done, in memory that the parent reads.
_worker = 0


class Nodes(NamedTuple):
    """The machines whose ranks run each job together."""

    address: str  # Where the ranks meet, as torch.distributed takes it.
    this: int = 0
    total: int = 1


def local_ranks(compute: Compute) -> int:
    """Two ranks cannot share a GPU."""
    gpus = local_gpus(compute)
    return min(compute.ranks or gpus, gpus or compute.ranks) or 1


def run(label: str, jobs: Sequence[Job], executor: Executor, report: ReportShares) -> None:
    if all(job.needs == "ranks" for job in jobs) and local_ranks(executor.compute) > 1:
        with tempfile.TemporaryDirectory() as folder:
            run_on_ranks(label, jobs, executor.compute, report, Nodes(f"file://{folder}/ranks"))
    elif executor.workers == 1:
        _run_here(jobs, executor.compute, report)
    else:
        calls = [
            (functools.partial(_run_in_worker, index, job, executor.compute), job.heavy)
            for index, job in enumerate(jobs)
        ]
        size = min(_size(executor, needs) for needs in {job.needs for job in jobs})
        _run_calls(f"{label}: a worker", calls, size, len(jobs), report)


def run_on_ranks(label: str, jobs: Sequence[Job], compute: Compute, report: ReportShares, nodes: Nodes) -> None:
    """Each worker is a rank, and all of them run one job after another."""
    ranks = local_ranks(compute)
    calls = [(functools.partial(_run_as_rank, jobs, compute, nodes, rank, ranks), False) for rank in range(ranks)]
    _run_calls(f"{label}: a rank", calls, ranks, len(jobs), report)


def _size(executor: Executor, needs: Needs) -> int:
    gpus = 0 if needs == "cpu" else local_gpus(executor.compute)
    return executor.workers or min(available_cores(), (1 if needs == "ranks" else _PER_GPU) * gpus or available_cores())


def _run_here(jobs: Sequence[Job], compute: Compute, report: ReportShares) -> None:
    shares = [0.0] * len(jobs)

    def update(index: int, share: float) -> None:
        shares[index] = share
        report(shares)

    for index, job in enumerate(jobs):
        run_job(job, compute, 0, functools.partial(update, index))


def _run_calls(
    who: str, calls: Sequence[tuple[Callable[[], None], bool]], size: int, jobs: int, report: ReportShares
) -> None:
    """Each call comes with whether it is heavy. At most half of the workers have a heavy one at a time."""
    context = multiprocessing.get_context("spawn")
    shares, (read_end, write_end) = context.RawArray("d", jobs), context.Pipe(duplex=False)
    waiting, running = list(calls), dict[Future[None], bool]()
    pool = ProcessPoolExecutor(size, context, _start_worker, (shares, context.Value("i"), read_end))
    with read_end, write_end, pool:
        try:
            while waiting or running:
                for call, heavy in list(waiting):
                    if len(running) < size and not (heavy and 2 * sum(running.values()) >= size):
                        waiting.remove((call, heavy))
                        with _tuned_allocator(), starting_for(call):  # `submit` starts a worker, which reads both.
                            running[pool.submit(call)] = heavy
                            if len(running) == size:
                                pool.submit(int)  # This wakes Python 3.11's pool, which then watches its newest worker.
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    future.result()
                    del running[future]
                report(list(shares))
        except BaseException as error:
            write_end.close()  # Every worker now exits.
            if isinstance(error, BrokenProcessPool):
                raise UnseenError(f"{who} died, perhaps for lack of memory. Run again to resume.") from None
            raise


@contextlib.contextmanager
def _tuned_allocator() -> Iterator[None]:
    os.environ.setdefault(_TUNABLES, _ALLOCATOR)
    try:
        yield
    finally:
        _forget_allocator()


def _forget_allocator() -> None:
    """Our setting would slow the small compilers that NetHack starts. A user's own stays."""
    if os.environ.get(_TUNABLES) == _ALLOCATOR:
        del os.environ[_TUNABLES]


def _start_worker(shares: Any, started: Any, pipe_from_parent: Connection) -> None:
    global _shares, _worker
    with started.get_lock():
        _shares, _worker = shares, started.value
        started.value += 1
    _forget_allocator()
    for number in (signal.SIGINT, signal.SIGUSR2):  # The parent acts on Ctrl-C, and on Slurm's warning of a time limit.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_when_closed, args=(pipe_from_parent,), daemon=True).start()


def _exit_when_closed(pipe: Connection) -> None:
    pipe.poll(None)
    os._exit(1)


def _run_in_worker(index: int, job: Job, compute: Compute) -> None:
    run_job(job, compute, _worker, functools.partial(_shares.__setitem__, index))


def _run_as_rank(jobs: Sequence[Job], compute: Compute, nodes: Nodes, local_rank: int, ranks: int) -> None:
    import torch
    from torch import distributed

    from unseen.pipeline.devices import device

    torch.set_num_threads(1)
    with working(compute, local_rank):
        backend = "nccl" if device().type == "cuda" else "gloo"
    rank = nodes.this * ranks + local_rank
    try:
        distributed.init_process_group(backend, nodes.address, rank=rank, world_size=nodes.total * ranks)
        for index, job in enumerate(jobs):
            # Rank 0 stores the result, so it alone can say that a job is done.
            report = functools.partial(_shares.__setitem__, index) if rank == 0 else lambda share: None
            run_job(job, compute, local_rank, report)
            distributed.barrier()
    except RuntimeError:
        time.sleep(1)  # If this is only the loss of another rank, the parent learns of that first, and reports it.
        raise
    distributed.destroy_process_group()
