import functools
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from unseen.config.schema import Compute
from unseen.config.workspace import Executor
from unseen.errors import UnseenError
from unseen.in_context.collection import Collection, collect
from unseen.pipeline import slurm
from unseen.pipeline.bundles import packed
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import run_jobs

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
    assert ("--nproc-per-node=4" in shlex.split(script)) == (needs == "ranks")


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
