import contextlib
import functools
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from unseen.errors import UnseenError
from unseen.in_context.collection import Collection, collect
from unseen.pipeline.executor import slurm, torchrun
from unseen.pipeline.executor.bundles import packed
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import Job, local_gpus

real = pytest.mark.skipif("UNSEEN_SLURM" not in os.environ, reason="set UNSEEN_SLURM=1 to submit to a real Slurm")


@pytest.fixture
def executor(tmp_path):
    wishes = replace(Compute().slurm, cores=1, shards=2)
    return Executor(1, Compute(scheduler="slurm", slurm=wishes), tmp_path / "it's a $(folder)")


def shell(line):
    return Job(functools.partial(subprocess.run, line, shell=True, check=True))


def test_the_script_runs_its_own_shard_and_passes_over_what_it_finished(executor, tmp_path):
    shards = [[shell(f"echo {name} >> {tmp_path}/ran") for name in names] for names in ("ab", "cd")]
    with packed(executor, shards) as bundle:
        _, script = slurm.submission(bundle, executor, "cpu", 4, 0)
        bundle.tell("1-0.done")
        subprocess.run(["sh"], input=script, text=True, env=os.environ | {"SLURM_ARRAY_TASK_ID": "1"}, check=True)
        assert (bundle.hear("0.done"), bundle.hear("1.done"), bundle.cost_done(1)) == (None, "", 2)
    assert (tmp_path / "ran").read_text() == "d\n"


@pytest.mark.parametrize(
    ("needs", "nodes", "cores", "gpus"), [("cpu", 1, 8, []), ("gpu", 1, 8, [1]), ("ranks", 3, 24, [4])]
)
def test_a_task_asks_for_what_it_needs_within_the_largest_node(executor, needs, nodes, cores, gpus):
    wishes = replace(executor.compute.slurm, nodes=3, cores=8, gpus=8, options=("--partition=long",))
    executor = replace(executor, compute=Compute(device="auto", ranks=0, slurm=wishes))
    with packed(executor, [[]]) as bundle:
        options, script = slurm.submission(bundle, executor, needs, most_cores=24, most_gpus=4)
    assert {f"--nodes={nodes}", f"--cpus-per-task={cores}", "--requeue"} <= set(options)
    assert [each for each in options if "gres" in each] == [f"--gres=gpu:{count}" for count in gpus]
    assert options[-1] == "--partition=long"
    assert ("--nproc-per-node=gpu" in shlex.split(script)) == (needs == "ranks")


def test_a_parcel_that_was_changed_is_not_unpickled(executor):
    with packed(executor, [[]]) as bundle, pytest.raises(UnseenError, match="has changed"):
        (bundle.folder / "jobs").write_bytes(b"cos\nabort\n(tR.")
        bundle.open()


def test_without_slurm_the_error_says_what_to_set(executor, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert not shutil.which("scancel")
    with pytest.raises(UnseenError, match=r"set compute\.scheduler: local"):
        run_jobs("any", [Job(print)], executor)


@real
def test_shards_collect_the_files_of_one_machine(executor, tmp_path):
    plan = Collection(("MiniHack-MazeWalk-9x9-v0",), (0, 60), 1, 0, 0.1)
    here, there = collect(plan, tmp_path / "here", Executor(1)), collect(plan, tmp_path / "there", executor)
    assert all(path.read_bytes() == (there.path / path.name).read_bytes() for path in here.path.iterdir())


@real
def test_a_requeued_task_goes_on_after_its_finished_jobs(executor, tmp_path):
    executor = replace(executor, compute=replace(executor.compute, slurm=replace(executor.compute.slurm, shards=1)))
    once, note = f"mkdir {tmp_path}/once && scontrol requeue $SLURM_JOB_ID && sleep 60", f">> {tmp_path}/ran"
    run_jobs("requeue", [shell(f"echo one {note}"), shell(f"{once}; echo two $SLURM_RESTART_COUNT {note}")], executor)
    assert (tmp_path / "ran").read_text() == "one\ntwo 1\n"


@real
def test_a_failed_task_fails_the_stage_and_names_its_log(executor):
    with pytest.raises(UnseenError, match=r"task 1 ended as FAILED\. Its log is .*1\.log"):
        run_jobs("fail", [shell("sleep 600"), shell("false")], executor)


NODES = "short* 128 (null)\nsmall 32 gpu:a100:4(S:0-1)\nlarge 64 gpu:8\n"


@pytest.fixture
def commands_of_slurm(tmp_path, monkeypatch):
    """Shell scripts in place of Slurm's commands. Each notes its call."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(slurm, "time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setattr(slurm, "builds", lambda: {"torch": "2.13.0"})

    def install(**scripts):
        for name, script in ({"sinfo": f"printf '{NODES}'", "scancel": ""} | scripts).items():
            (tmp_path / name).write_text(f"#!/bin/sh\necho {name} >> {tmp_path}/calls\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return lambda: (tmp_path / "calls").read_text().split()

    return install


def asking(*options, device="auto"):
    return Executor(1, Compute(device=device, slurm=replace(Compute().slurm, options=options)))


def test_the_largest_node_is_of_the_jobs_own_partition(commands_of_slurm, monkeypatch):
    commands_of_slurm()
    assert slurm.largest_node(asking("--partition=large", "--time=9", "--partition=small")) == (32, 4)
    assert slurm.largest_node(asking("--partition=small,large")) == (64, 8)
    assert slurm.largest_node(asking(device="cpu")) == slurm.largest_node(asking(), "cpu") == (128, 0)
    with pytest.raises(UnseenError, match=r"default partition has no GPU.*--partition=large"):
        slurm.largest_node(asking())
    with pytest.raises(UnseenError, match="no partition huge"):
        slurm.largest_node(asking("--partition=huge"))
    monkeypatch.setattr(slurm, "builds", lambda: {"torch": "2.13.0+cpu"})
    with pytest.raises(UnseenError, match="TORCH_BUILD=cuda"):
        slurm.largest_node(asking("--partition=large"))


@pytest.mark.parametrize("failures", [3, 1000])
def test_a_controller_that_fails_cancels_no_task(commands_of_slurm, executor, tmp_path, failures):
    calls = commands_of_slurm(
        sbatch="SLURM_ARRAY_TASK_ID=0 sh >&2; echo 7",
        squeue=f"""case "$*" in *--jobs=7*) ;; *) exit 0;; esac
        [ $(grep -c squeue {tmp_path}/calls) -gt {1 + failures} ] || {{ echo Socket timed out >&2; exit 1; }}
        echo 0 COMPLETED""",
    )
    with pytest.raises(UnseenError, match="left running") if failures > 3 else contextlib.nullcontext():
        run_jobs("any", [shell(f"touch {tmp_path}/ran")], executor)
    assert (tmp_path / "ran").exists()
    assert set(calls()[calls().index("sbatch") + 1 :]) == {"squeue"}


def test_a_job_that_cannot_use_its_gpus_stops(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert local_gpus(Compute(device="auto")) == 0
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "8")
    assert local_gpus(Compute(device="cpu")) == 0
    with pytest.raises(UnseenError, match="was given a GPU"):
        local_gpus(Compute(device="auto"))


@pytest.mark.parametrize(("ranks", "gpus", "expected"), [(0, 0, 1), (2, 0, 2), (0, 4, 4), (2, 4, 2), (8, 4, 4)])
def test_ranks_never_outnumber_gpus(monkeypatch, ranks, gpus, expected):
    monkeypatch.setattr(torchrun, "local_gpus", lambda compute: gpus)
    assert torchrun.local_ranks(Executor(1, Compute(ranks=ranks))) == expected
