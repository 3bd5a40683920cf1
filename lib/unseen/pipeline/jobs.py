"""A job, and what it may ask while it runs."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from threadpoolctl import threadpool_limits

from unseen.config.fields import ANY_CASE, Flag, Natural, settings
from unseen.errors import UnseenError

# "gpu" takes one if there is one. "ranks" is run by several processes together, if params.yaml has several.
Needs = Literal["cpu", "gpu", "ranks"]
Report = Callable[[float], None]


@settings
class Hardware:
    """The keys of `compute` in params.yaml that a job reads. The defaults are the plain CPU."""

    device: Annotated[Literal["cpu", "cuda", "auto"], ANY_CASE] = "cpu"
    precision: Annotated[Literal["float32", "bfloat16", "auto"], ANY_CASE] = "auto"
    compile: Flag = False
    tokens_at_once: Natural = 0
    loaders: Natural = 0


_running: list[tuple[Hardware, int, Report]] = [(Hardware(), 0, lambda share: None)]


@dataclass(frozen=True)
class Job:
    """A call that stores its own result. `run` must be importable, so a notebook cannot define it."""

    run: Callable[[], object]
    done: bool = False
    cost: float = 1.0  # Relative to the other jobs, for the estimate of time left.
    needs: Needs = "cpu"
    heavy: bool = False  # In memory. At most half of a machine's workers have such a job at a time.


@contextlib.contextmanager
def working(compute: Hardware, worker: int = 0, report: Report = lambda share: None) -> Iterator[None]:
    _running.append((compute, worker, report))
    try:
        yield
    finally:
        _running.pop()


def at_precision(precision: Any) -> contextlib.AbstractContextManager[None]:
    compute, worker, report = _running[-1]
    return working(replace(compute, precision=precision), worker, report)


def run_job(job: Job, compute: Hardware, worker: int, report: Report) -> None:
    """NumPy gets one thread. With one for each core in each worker, they would spend half their time waiting."""
    with working(Hardware() if job.needs == "cpu" else compute, worker, report), threadpool_limits(1, "blas"):
        job.run()
    report(1.0)


def current_compute() -> Hardware:
    """Outside a job, it is the plain CPU."""
    return _running[-1][0]


def current_worker() -> int:
    """This process's number among those that share the machine."""
    return _running[-1][1]


def report_share(share: float) -> None:
    """Called from inside a long job, to say how much of it is done."""
    _running[-1][2](min(share, 0.999))  # Only a job that has returned, and so has stored its result, is done.


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def local_gpus(compute: Hardware) -> int:
    if compute.device == "cpu":
        return 0
    import torch  # Slow, and collection needs none of it.

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0  # With an old driver, it still counts them.
    cuda = int((torch.version.cuda or "0").partition(".")[0])
    if count and cuda >= 13 and min(map(torch.cuda.get_device_capability, range(count))) < (7, 5):
        cause, build = "the GPU's compute capability is below 7.5", "cu126"
    elif not count and _was_given_gpus():
        cause, build = ("the driver may be older than 580", "cu126") if cuda else ("it is the CPU build", "cuda")
    else:
        return count
    raise UnseenError(
        f"PyTorch {torch.__version__} cannot use this job's GPU: {cause}. "
        f"Run `make setup TORCH_BUILD={build}`, or set compute.device: cpu in params.yaml."
    )


def _was_given_gpus() -> bool:
    if "SLURM_JOB_ID" in os.environ:
        return any(os.environ.get(f"SLURM_{name}") for name in ("JOB_GPUS", "STEP_GPUS", "GPUS_ON_NODE"))
    return "CUDA_VISIBLE_DEVICES" not in os.environ and any(Path("/dev").glob("nvidia[0-9]*"))
