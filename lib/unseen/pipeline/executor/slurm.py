"""Jobs as the tasks of a Slurm array, through submitit. A task that the cluster stops starts again, and resumes."""

import getpass
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError
from submitit.helpers import DelayedSubmission, TorchDistributedEnvironment
from submitit.slurm.slurm import SlurmInfoWatcher

from unseen.errors import UnseenError
from unseen.files import remove, write_json, write_text
from unseen.fingerprints import fingerprint
from unseen.pipeline.executor import pool
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job, Needs

_STOPPED = {"PREEMPTED", "NODE_FAIL"}  # By the cluster, through no fault of the task.
_ENDED = {*_STOPPED, "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE", "GONE"}
_EVERY = 2.0  # Seconds between a task's notes of its progress.


@dataclass
class Shard:
    """The jobs of one task. Started again, it passes over those that it finished."""

    label: str
    jobs: Sequence[Job]
    executor: Executor
    stem: Path  # Of the files in which it notes its progress and its error.
    furthest: float = 0.0  # The most that it had done when it met a time limit,
    stalls: int = 0  # and how many times in a row that was no more than before.
    _noted: tuple[float, int] = field(default=(0.0, 0), init=False)  # When, and with how many jobs finished.

    def __call__(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would go on, and take the workers' end for a failure.
        shares, task = self.shares(), submitit.JobEnvironment()
        todo = [index for index, share in enumerate(shares) if share < 1]

        def report(done: Sequence[float]) -> None:
            for index, share in zip(todo, done, strict=True):
                shares[index] = share
            if task.global_rank == 0 and (time.time() - self._noted[0] > _EVERY or shares.count(1) > self._noted[1]):
                write_json(self.stem.with_suffix(".json"), shares)
                self._noted = time.time(), shares.count(1)

        if not (jobs := [self.jobs[index] for index in todo]):
            return
        try:
            if task.num_tasks > 1:
                torch = TorchDistributedEnvironment()
                nodes = pool.Nodes(f"tcp://{torch.master_addr}:{torch.master_port}", torch.rank, torch.world_size)
                pool.run_on_ranks(self.label, jobs, self.executor.compute, report, nodes)
            else:
                pool.run(self.label, jobs, self.executor, report)
        except (UnseenError, OSError) as error:
            write_text(self.stem.with_suffix(".error"), str(error))
            raise

    def shares(self) -> list[float]:
        path = self.stem.with_suffix(".json")
        return json.loads(path.read_text()) if path.exists() else [0.0] * len(self.jobs)

    def checkpoint(self) -> DelayedSubmission:
        """submitit calls this just before the time limit, and requeues what it returns."""
        done = sum(self.shares())
        stalls = 0 if done > self.furthest else self.stalls + 1
        if stalls == 2:
            raise UnseenError(f"{self.label}: a task gets no further within its time. Raise compute.slurm.minutes.")
        return DelayedSubmission(replace(self, furthest=max(done, self.furthest), stalls=stalls))

    def failure(self, task: submitit.Job) -> UnseenError:
        """The job's own message, if it left one."""
        if (path := self.stem.with_suffix(".error")).exists():
            return UnseenError(path.read_text(encoding="utf-8"))
        what = f"Slurm's task {task.job_id} failed"
        if (state := task.state) in _ENDED - {"FAILED", "GONE"}:
            what += f" ({state})"
        return UnseenError(f"{self.label}: {what}. Its log is {task.paths.stdout}. Run again to resume.")


class Queue(SlurmInfoWatcher):
    """submitit asks `sacct`, which needs Slurm's accounting. `squeue` needs none, and says why a task waits."""

    def __init__(self, name: str) -> None:
        super().__init__(delay_s=30)
        self.selection = [f"--name={name}", f"--user={getpass.getuser()}"]

    def _make_command(self) -> list[str]:
        unfiltered = ["env", "-u", "SQUEUE_PARTITION", "squeue", "--all", "--states=all"]
        return [*unfiltered, "--array", "--noheader", "--format=%i|%T|%r", *self.selection]

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        """Some minutes after a task has ended, Slurm forgets it."""
        rows = (line.split("|", 2) for line in os.fsdecode(string).splitlines())
        listed = {task: {"State": state, "Reason": reason} for task, state, reason in rows}
        return {task: {"State": "GONE"} for task in self._registered - self._finished} | listed

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        return self.get_state(job_id, mode) in _ENDED

    def watch(self, task: submitit.Job) -> submitit.Job:
        for each in (task, *map(task.task, range(task.num_tasks))):
            each.watcher = self
        self.register_job(task.job_id)
        return task

    def cancel_all(self) -> None:
        _call("scancel", *self.selection)
        while _call("squeue", "--noheader", *self.selection):
            time.sleep(1)


def run(label: str, jobs: Sequence[Job], executor: Executor, report: pool.ReportShares) -> None:
    """After a failure, the tasks' logs stay until the next run of the same work."""
    kinds = {job.needs for job in jobs}
    needs: Needs = kinds.pop() if len(kinds) == 1 else "gpu"
    count = len(jobs) if needs == "ranks" else min(len(jobs), executor.slurm.shards)
    name = f"unseen-{fingerprint(str(executor.folder.absolute()), label)}"
    folder, queue = executor.folder.absolute() / name, Queue(name)
    queue.cancel_all()  # A stage that was killed leaves its tasks running.
    remove(folder)
    shards = [Shard(label, jobs[number::count], executor, folder / f"shard-{number}") for number in range(count)]
    cluster, explained = connect(folder, parameters(executor, needs) | {"job_name": name}), {"None"}
    try:
        running = dict(zip(map(queue.watch, cluster.submit_array(shards)), shards, strict=True))
        while running:
            time.sleep(1)
            for task in list(running):
                if task.done():
                    shard = running.pop(task)
                    if task.state in _STOPPED:
                        running[queue.watch(cluster.submit(shard))] = shard
                    elif task.exception():
                        raise shard.failure(task)
                elif task.state == "PENDING" and (reason := task.get_info("cache")["Reason"]) not in explained:
                    explained.add(reason)
                    print(f"{label}: Slurm's task {task.job_id} is pending: {reason}", file=sys.stderr, flush=True)
            shares = [shard.shares() for shard in shards]
            report([shares[index % count][index // count] for index in range(len(jobs))])
    except BaseException as error:
        _call("scancel", *queue.selection)
        if isinstance(error, FailedJobError):  # sbatch refused the tasks.
            raise UnseenError(f"{label}: {' '.join(str(error).split())} See compute.slurm in params.yaml.") from None
        raise
    shutil.rmtree(folder, ignore_errors=True)


def connect(folder: Path, settings: dict[str, Any]) -> submitit.Executor:
    cluster = submitit.SlurmExecutor(folder, max_num_timeout=sys.maxsize)  # `Shard.checkpoint` decides when to give up.
    cluster.update_parameters(**settings)
    return cluster


def parameters(executor: Executor, needs: Needs) -> dict[str, Any]:
    """What a task asks of Slurm, in submitit's terms. The user's options win over ours."""
    slurm = executor.slurm
    most_cores, most_gpus = largest_node(executor, needs)
    gpus = min(slurm.gpus if needs == "ranks" else 1, most_gpus)
    options: dict[str, Any] = {
        "nodes": slurm.nodes if needs == "ranks" else 1,
        "cpus_per_task": min(slurm.cores * max(gpus, 1), most_cores),
        "requeue": True,
    }
    if gpus:
        options["gres"] = f"gpu:{gpus}"
    if slurm.memory and not {"mem_per_cpu", "mem_per_gpu"} & _options(executor, needs).keys():
        options["mem"] = f"{slurm.memory * max(gpus, 1)}G"
    options |= _options(executor, needs)
    return {
        "nodes": int(options.pop("nodes")),
        "ntasks_per_node": 1,  # It starts the node's workers or ranks.
        "time": slurm.minutes,
        "wckey": None,
        "stderr_to_stdout": True,
        "srun_args": ["--kill-on-bad-exit", f"--cpus-per-task={options['cpus_per_task']}"],
        "additional_parameters": options,
    }


def largest_node(executor: Executor, needs: Needs = "gpu") -> tuple[int, int]:
    """The most cores, and GPUs that it may use, on a node of the work's partition."""
    asked = os.environ.get("SBATCH_PARTITION", _options(executor, needs).get("partition"))
    ours, with_gpus = [], set()
    for line in _call("sinfo", "--noheader", "--Node", "--all", "--format=%P %c %G").splitlines():
        partition, cores, gres = line.split(maxsplit=2)  # The default partition has a star.
        if gpus := sum(map(int, re.findall(r"gpu:(?:[^:,(]+:)?(\d+)\b", gres))):
            with_gpus.add(partition.rstrip("*"))
        if partition.rstrip("*") in asked.split(",") if asked else partition.endswith("*"):
            ours.append((gpus, int(cores)))
    which, advice = f"partition {asked}" if asked else "default partition", "In compute.slurm.options, set --partition="
    if not ours:
        raise UnseenError(f"Slurm has no {which}. {advice}NAME, and check compute.slurm.cpu_partition.")
    most_gpus, most_cores = max(ours)
    if not _wants_gpus(executor, needs):
        return most_cores, 0
    if with_gpus and not most_gpus:
        raise UnseenError(f"Slurm's {which} has no GPU. {advice}{min(with_gpus)}, or set compute.device: cpu.")
    if most_gpus and metadata.version("torch").endswith("+cpu"):
        raise UnseenError("jobs would hold GPUs that this PyTorch cannot use. Run `make setup TORCH_BUILD=cuda`.")
    return most_cores, most_gpus


def _wants_gpus(executor: Executor, needs: Needs) -> bool:
    return needs != "cpu" and executor.compute.device != "cpu" and executor.slurm.gpus > 0


def _options(executor: Executor, needs: Needs) -> dict[str, Any]:
    """Those of sbatch that params.yaml gives, by submitit's names for them."""
    pairs = (option.removeprefix("--").partition("=") for option in executor.slurm.options)
    options = {name.replace("-", "_"): value or True for name, _, value in pairs}
    if executor.slurm.cpu_partition and not _wants_gpus(executor, needs):
        options["partition"] = executor.slurm.cpu_partition
    return options


def _call(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        raise UnseenError(
            f"Slurm's {command[0]} is not on PATH. In params.yaml, set compute.scheduler: local."
        ) from None
    if done.returncode:
        raise UnseenError(f"Slurm's {command[0]} failed: {done.stderr.strip()}. Run again to resume.")
    return done.stdout.strip()
