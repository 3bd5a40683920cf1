"""The submitit path: through its local executor, against scripted commands, and on a real Slurm if there is one."""

import functools
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import submitit
import torch

from unseen.errors import UnseenError
from unseen.files import content_key, write_json
from unseen.pipeline.executor import pool, slurm
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import Job, local_gpus

REAL = "UNSEEN_SLURM" in os.environ
real = pytest.mark.skipif(not REAL, reason="set UNSEEN_SLURM=1 to submit to a real Slurm")
NODES = "short* 128 (null)\nsmall 32 gpu:a100:4(S:0-1)\nlarge 64 gpu:8\n"


@pytest.fixture
def asking(smoke, tmp_path):
    def executor(*options, device="cpu", ranks=1, workers=1, **changes):
        wishes = replace(smoke.compute.slurm, **{"cores": 1, "shards": 2, "options": options} | changes)
        compute = Compute(device=device, ranks=ranks, scheduler="slurm", slurm=wishes)
        return Executor(workers, compute, tmp_path / "it's a $(folder)")

    return executor


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """Shell scripts in place of Slurm's commands."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    def install(**scripts):
        for name, script in ({"sinfo": f"printf '{NODES}'", "scancel": "", "squeue": "", "srun": ""} | scripts).items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    return install


@pytest.fixture
def cluster(request, monkeypatch):
    """A real Slurm, or submitit's local executor, whose tasks stand for nodes."""

    def local(folder, settings):
        executor = submitit.LocalExecutor(folder)
        executor.update_parameters(tasks_per_node=settings["nodes"], stderr_to_stdout=True)
        return executor

    if not REAL:
        request.getfixturevalue("scripted")()
        monkeypatch.setattr(slurm, "connect", local)


def shell(line):
    return Job(functools.partial(subprocess.run, line, shell=True, check=True))


@pytest.mark.slow
def test_shards_do_each_job_once_and_leave_no_files(cluster, asking, tmp_path):
    run_jobs("note", [shell(f"echo {name} >> {tmp_path}/ran") for name in "abcde"], executor := asking())
    assert sorted((tmp_path / "ran").read_text().split()) == list("abcde")
    assert not list(executor.folder.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill -USR2 $PPID", pytest.param("scontrol requeue $SLURM_JOB_ID", marks=real)])
def test_a_task_that_meets_its_time_limit_or_is_requeued_goes_on_after_its_finished_jobs(
    cluster, asking, tmp_path, how
):
    once, note = f"mkdir {tmp_path}/once && {how} && exec sleep 20", f">> {tmp_path}/ran"
    run_jobs("requeue", [shell(f"echo one {note}"), shell(f"{once}; echo two {note}")], asking(shards=1))
    assert (tmp_path / "ran").read_text() == "one\ntwo\n"


def test_a_task_that_gets_no_further_is_requeued_only_once(asking, tmp_path):
    shard = slurm.Shard("train", [Job(print)], asking(), tmp_path / "shard")
    for share in (0.2, 0.2, 0.5, 0.5):
        write_json(tmp_path / "shard.json", [share])
        shard = shard.checkpoint().function
    with pytest.raises(UnseenError, match=r"Raise compute\.slurm\.minutes"):
        shard.checkpoint()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "message"),
    [
        (shell("false"), r"^fail: Slurm's task \w+ failed\. Its log is .*log\.out\. "),
        (
            Job(functools.partial(content_key, Path("absent"))),
            r"^absent is missing\. Run the stages before this one\.$",
        ),
        pytest.param(shell("kill -9 $PPID"), r"Slurm's task \w+ failed", marks=real),
    ],
)
def test_a_failed_task_gives_its_own_message_or_names_its_log(cluster, asking, job, message):
    with pytest.raises(UnseenError, match=message):
        run_jobs("fail", [job], asking())


@pytest.mark.slow
def test_the_ranks_of_a_task_work_together(cluster, asking, tmp_path):
    code = (
        "import torch, torch.distributed as d; total = torch.tensor(d.get_rank() + 1); d.all_reduce(total)\n"
        f"open('{tmp_path}/rank-' + str(d.get_rank()), 'w').write(str(int(total)))"
    )
    shape = {"nodes": 1, "ranks": 2} if REAL else {"nodes": 2, "ranks": 1}
    run_jobs("sum", [Job(functools.partial(exec, code, {}), needs="ranks")], asking(**shape))
    assert {path.name: path.read_text() for path in tmp_path.glob("rank-*")} == {"rank-0": "3", "rank-1": "3"}


def test_a_pending_task_says_why_and_a_failing_squeue_is_asked_again(scripted, asking, tmp_path, capsys, monkeypatch):
    replies = f"""case "$*" in *--format*) ;; *) exit 0;; esac; echo >> {tmp_path}/asked
    case $(wc -l < {tmp_path}/asked) in
        1) exit 1;; [2-6]) echo '7|PENDING|PartitionTimeLimit';; *) echo '7|OUT_OF_MEMORY|None';; esac"""
    scripted(sbatch="echo Submitted batch job 7", squeue=replies)
    monkeypatch.setattr(slurm.Queue, "update_if_long_enough", lambda queue, mode: mode == "cache" or queue.update())
    monkeypatch.setattr(submitit.Job, "_results_timeout_s", 0)
    with pytest.raises(UnseenError, match=r"task 7 failed \(OUT_OF_MEMORY\)"):
        run_jobs("wait", [Job(print)], asking())
    assert capsys.readouterr().err.count("wait: Slurm's task 7 is pending: PartitionTimeLimit\n") == 1


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ("cpu", {"nodes": "1", "cpus-per-task": "12", "mem": "5G", "partition": "short"}),
        ("gpu", {"nodes": "1", "cpus-per-task": "12", "mem": "5G", "partition": "small", "gres": "gpu:1"}),
        ("ranks", {"nodes": "3", "cpus-per-task": "32", "mem": "20G", "partition": "small", "gres": "gpu:4"}),
    ],
)
def test_sbatch_is_asked_for_what_the_work_needs(scripted, asking, tmp_path, monkeypatch, needs, expected):
    scripted(sbatch=f'cp "$1" {tmp_path}/script; echo no such account >&2; exit 1')
    monkeypatch.setattr(slurm.metadata, "version", lambda name: "2.13.0")
    sizes = {"nodes": 3, "cores": 12, "gpus": 8, "memory": 5, "cpu_partition": "short"}
    with pytest.raises(UnseenError, match="no such account"):
        run_jobs("ask", [Job(print, needs=needs)], asking("--partition=small", "--time=9", device="auto", **sizes))
    lines = (tmp_path / "script").read_text().splitlines()
    asked = [tuple(line.removeprefix("#SBATCH --").split("=", 1)) for line in lines if line.startswith("#SBATCH")]
    assert sorted(each for each in asked if each[0] in {*expected, "gres", "time"}) == sorted(
        (expected | {"time": "9"}).items()
    )


def test_the_largest_node_is_of_the_jobs_own_partition(scripted, asking, monkeypatch):
    scripted()
    on_gpus = functools.partial(asking, device="auto")
    monkeypatch.setattr(slurm.metadata, "version", lambda name: "2.13.0")
    assert slurm.largest_node(on_gpus("--partition=large", "--time=9", "--partition=small")) == (32, 4)
    assert slurm.largest_node(on_gpus("--partition=small,large")) == (64, 8)
    assert slurm.largest_node(asking()) == slurm.largest_node(on_gpus(), "cpu") == (128, 0)
    with pytest.raises(UnseenError, match=r"default partition has no GPU.*--partition=large"):
        slurm.largest_node(on_gpus())
    with pytest.raises(UnseenError, match="no partition huge"):
        slurm.largest_node(on_gpus("--partition=huge"))
    monkeypatch.setattr(slurm.metadata, "version", lambda name: "2.13.0+cpu")
    with pytest.raises(UnseenError, match="TORCH_BUILD=cuda"):
        slurm.largest_node(on_gpus("--partition=large"))


def test_without_slurm_the_error_says_what_to_set(asking, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    with pytest.raises(UnseenError, match=r"set compute\.scheduler: local"):
        run_jobs("any", [Job(print)], asking())


@pytest.mark.parametrize(
    ("cuda", "capability", "advice"),
    [
        (None, None, "cuda"),
        ("13.0", None, "cu126"),
        ("13.0", (7, 0), "cu126"),
        ("12.6", (7, 0), ""),
        ("13.0", (7, 5), ""),
    ],
)
def test_a_gpu_that_the_build_cannot_use_is_told_which_build_can(monkeypatch, cuda, capability, advice):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capability))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: capability)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "1")
    assert local_gpus(Compute(device="cpu")) == 0
    if advice:
        with pytest.raises(UnseenError, match=f"TORCH_BUILD={advice}`"):
            local_gpus(Compute(device="auto"))
    else:
        assert local_gpus(Compute(device="auto")) == 1


@pytest.mark.parametrize(("ranks", "gpus", "expected"), [(0, 0, 1), (2, 0, 2), (0, 4, 4), (2, 4, 2), (8, 4, 4)])
def test_ranks_never_outnumber_gpus(monkeypatch, ranks, gpus, expected):
    monkeypatch.setattr(pool, "local_gpus", lambda compute: gpus)
    assert pool.local_ranks(Compute(ranks=ranks)) == expected
