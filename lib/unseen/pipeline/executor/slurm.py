"""Jobs as the tasks of a Slurm array. What the cluster stops is submitted again, and resumes."""

import getpass
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

from unseen.errors import UnseenError
from unseen.pipeline.executor import torchrun
from unseen.pipeline.executor.bundles import JobBundle, packed
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job, Needs, Report
from unseen.provenance import builds

_STOPPED = {"PREEMPTED", "NODE_FAIL", "TIMEOUT"}  # By the cluster, through no fault of the job.
_FAILED = {"FAILED", "CANCELLED", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE"}
_LONGEST_PAUSE = 30.0  # Seconds between questions to the controller. It forgets an ended job after 300.
_TRIES = 20  # Of a question that fails, over about seven minutes.


class _SilentControllerError(UnseenError):
    """Slurm does not answer. Its tasks may be running well."""


def run(label: str, jobs: Sequence[Job], executor: Executor, report: Report) -> None:
    needs = max((job.needs for job in jobs), key=["cpu", "gpu", "ranks"].index)
    count = len(jobs) if needs == "ranks" else min(len(jobs), executor.compute.slurm.shards)
    name = "unseen-" + hashlib.sha256(f"{executor.folder} {label}".encode()).hexdigest()[:12]
    mine = f"--name={name}", f"--user={getpass.getuser()}"
    _ask("scancel", *mine)  # A stage that was killed leaves its tasks running.
    while _ask("squeue", "--noheader", *mine):
        time.sleep(1)
    with packed(executor, [jobs[shard::count] for shard in range(count)]) as bundle:
        options, script = submission(bundle, executor, needs, *largest_node(executor, needs))
        waiting = list(range(count))
        try:
            while waiting:
                before = {shard: bundle.cost_done(shard) for shard in waiting}
                array = f"--array={','.join(map(str, waiting))}"
                number = _call("sbatch", "--parsable", f"--job-name={name}", array, *options, script=script)
                states = _wait(number.split(";")[0], lambda: report(sum(map(bundle.cost_done, range(count)))))
                waiting = [shard for shard in waiting if bundle.hear(f"{shard}.done") is None]
                for shard in sorted(waiting, key=lambda shard: states.get(shard) not in _FAILED):
                    state = states.get(shard, "UNKNOWN")
                    if state not in _STOPPED or (state == "TIMEOUT" and bundle.cost_done(shard) <= before[shard]):
                        raise bundle.failure(label, shard, f"Slurm's task {shard} ended as {state}")
        except _SilentControllerError:
            raise
        except BaseException:
            _ask("scancel", *mine)
            raise


def largest_node(executor: Executor, needs: Needs = "gpu") -> tuple[int, int]:
    """The most cores and GPUs that a node of the job's partition has. Where there are GPUs, only their nodes count."""
    compute = executor.compute
    options = dict(option.partition("=")[::2] for option in compute.slurm.options)
    asked = options.get("--partition", os.environ.get("SBATCH_PARTITION"))
    ours, with_gpus = [], set()
    for line in _ask("sinfo", "--noheader", "--Node", "--all", "--format=%P %c %G").splitlines():
        partition, cores, gres = line.split(maxsplit=2)  # The default partition has a star.
        if gpus := sum(map(int, re.findall(r"gpu:(?:[^:,(]+:)?(\d+)\b", gres))):
            with_gpus.add(partition.rstrip("*"))
        if partition.rstrip("*") in asked.split(",") if asked else partition.endswith("*"):
            ours.append((gpus, int(cores)))
    which, advice = f"partition {asked}" if asked else "default partition", "In compute.slurm.options, set --partition="
    if not ours:
        raise UnseenError(f"Slurm has no {which}. {advice}NAME.")
    most_gpus, most_cores = max(ours)
    if needs != "cpu" and compute.device != "cpu" and compute.slurm.gpus:
        if with_gpus and not most_gpus:
            raise UnseenError(f"Slurm's {which} has no GPU. {advice}{min(with_gpus)}, or set compute.device: cpu.")
        if most_gpus and builds()["torch"].endswith("+cpu"):
            raise UnseenError("jobs would hold GPUs that this PyTorch cannot use. Run `make setup TORCH_BUILD=cuda`.")
    return most_cores, most_gpus


def submission(
    bundle: JobBundle, executor: Executor, needs: Needs, most_cores: int, most_gpus: int
) -> tuple[list[str], str]:
    """The options of sbatch, and its script. The user's options come last, and so win."""
    compute, wishes = executor.compute, executor.compute.slurm
    gpus = min({"cpu": 0, "gpu": 1, "ranks": wishes.gpus}[needs], wishes.gpus, most_gpus) * (compute.device != "cpu")
    nodes, cores = wishes.nodes if needs == "ranks" else 1, min(wishes.cores * max(gpus, 1), most_cores)
    log = str(bundle.folder).replace("%", "%%") + "/%a.log"
    options = [
        f"--nodes={nodes}",
        "--ntasks-per-node=1",
        f"--cpus-per-task={cores}",
        *[f"--gres=gpu:{gpus}"] * bool(gpus),
    ]
    options += ["--requeue", "--open-mode=append", f"--output={log}", *wishes.options]
    start = shlex.quote(sys.executable)
    if needs == "ranks":  # The script runs on the first node, where the others meet it.
        ranks = (compute.ranks if 0 < compute.ranks < gpus else "gpu") if gpus else compute.ranks or 1
        launcher = shlex.join(torchrun.command(ranks))  # "gpu" is one for each GPU that the task really gets.
        start = (
            f"srun --kill-on-bad-exit --cpus-per-task={cores} {launcher}"
            ' --nnodes="$SLURM_JOB_NUM_NODES" --rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID"'
            ' --rdzv-endpoint="$(hostname):$((20000 + SLURM_JOB_ID % 10000))"'
        )
    return options, f'#!/bin/sh\nexec {start} {shlex.join(bundle.arguments)} "$SLURM_ARRAY_TASK_ID"\n'


def _wait(number: str, between: Callable[[], None]) -> dict[int, str]:
    """The state of each task, once all have ended or one has failed. A task that Slurm requeues has not ended."""
    states: dict[int, str] = {}
    pause = 0.5
    while True:
        time.sleep(pause := min(1.1 * pause, _LONGEST_PAUSE))
        listed = _ask("squeue", "--noheader", "--array", "--states=all", f"--jobs={number}", "--format=%K %T")
        now = {int(shard): state for shard, state in map(str.split, listed.splitlines())}
        states |= now
        between()
        if _FAILED & set(now.values()) or set(now.values()) <= {"COMPLETED", *_STOPPED}:
            return states


def _ask(*command: str) -> str:
    """As `_call`, for a command that is safe to repeat. A busy controller fails now and then."""
    for attempt in range(_TRIES):
        try:
            return _call(*command)
        except UnseenError as error:
            if "Invalid job id" in (said := str(error)):  # It has ended, and is forgotten.
                return ""
            if not shutil.which(command[0]):
                raise
        time.sleep(min(2**attempt / 2, _LONGEST_PAUSE))
    raise _SilentControllerError(f"{said} Its tasks were left running. Run again to resume.")


def _call(*command: str, script: str = "") -> str:
    try:
        done = subprocess.run(command, input=script, capture_output=True, text=True)
    except FileNotFoundError:
        raise UnseenError(
            f"Slurm's {command[0]} is not on PATH. In params.yaml, set compute.scheduler: local."
        ) from None
    if done.returncode:
        raise UnseenError(f"Slurm's {command[0]} failed: {done.stderr.strip()}. See compute.slurm in params.yaml.")
    return done.stdout.strip()
