import functools
import os
import subprocess
import sys
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from unseen.errors import UnseenError
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Compute, Executor
from unseen.pipeline.jobs import Job
from unseen.pipeline.progress import REUSED, Progress


@pytest.mark.parametrize("workers", [1, 2])
def test_only_unfinished_jobs_run(tmp_path, capsys, workers):
    run_jobs("touch", [Job((tmp_path / name).touch, done=name == "b") for name in "abcd"], Executor(workers))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c", "d"]
    assert "touch: resuming at 25%" in capsys.readouterr().out


@pytest.mark.parametrize("own", [None, "glibc.malloc.arena_max=2"])
def test_the_allocator_setting_reaches_no_child_but_a_users_own_does(tmp_path, monkeypatch, own):
    monkeypatch.setenv("GLIBC_TUNABLES", own) if own else monkeypatch.delenv("GLIBC_TUNABLES", raising=False)
    run_jobs("env", [Job(functools.partial(os.system, f'printf "$GLIBC_TUNABLES" > "{tmp_path}/seen"'))])
    assert (tmp_path / "seen").read_text() == os.environ.get("GLIBC_TUNABLES", "") == (own or "")


def test_numpy_has_one_thread_in_a_job_and_the_callers_own_after_it():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen = []
    with threadpool_limits(2, "blas"):
        run_jobs("count", [Job(lambda: seen.append(threads()))], Executor(1))
        assert (seen, threads()) == ([{1}], {2})


def test_of_two_workers_one_has_a_heavy_job_while_the_other_goes_on(tmp_path):
    def shell(script, **terms):
        return Job(functools.partial(subprocess.run, script, shell=True, cwd=tmp_path, check=True, timeout=60), **terms)

    heavy = shell("mkdir held && until test -e light; do sleep 0.05; done && rmdir held && echo >> ran", heavy=True)
    run_jobs("weigh", [heavy, heavy, heavy, shell("touch light")], Executor(2))
    assert (tmp_path / "ran").read_text() == "\n" * 3


def test_one_failure_stops_the_other_jobs(tmp_path):
    jobs = [Job(functools.partial(time.sleep, 3600)), Job((tmp_path / "missing").read_text)]
    with pytest.raises(FileNotFoundError):
        run_jobs("fail", jobs, Executor(2))


def test_a_dead_worker_is_a_clear_error():
    with pytest.raises(UnseenError, match="a worker died"):
        run_jobs("die", [Job(functools.partial(os._exit, 9))])


def test_time_left_counts_neither_earlier_work_nor_the_start_of_the_workers(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    progress = Progress("train", total=100, done=50)
    for now, done in ((20, 50), (30, 50.01), (35, 55), (40, 60.01), (41, 61), (55, 61)):  # noqa: B007
        progress.update(done)
    monkeypatch.undo()
    assert capsys.readouterr().out.splitlines() == ["train: resuming at 50%", "train: 60%, about 40 s left"]


def test_in_a_stage_progress_stays_out_of_the_notebook_and_notes_work_found_done(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(REUSED, str(note := tmp_path / "reused"))
    for done in (False, True):
        run_jobs("any", [Job(int, done=done), Job(int)], Executor(1))
        assert note.exists() == done
    said = capsys.readouterr()
    assert said.out == "" and "any: resuming at 50%" in said.err


def test_workers_end_with_a_killed_parent():
    code = (
        "import functools; from unseen.pipeline.executor.dispatch import Job, run_jobs\n"
        "run_jobs('wait', [Job(functools.partial(exec, 'import time; print(flush=True); time.sleep(60)'))])"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == [b"wait: starting\n", b"\n"]
        parent.kill()
        parent.communicate(timeout=30)  # The pipe stays open while a worker lives.


@pytest.mark.slow
def test_a_dead_rank_is_a_clear_error_though_the_other_waits_for_it():
    code = "import os, torch.distributed as d; os._exit(9) if d.get_rank() else d.barrier()"
    with pytest.raises(UnseenError, match="train: a rank died"):
        run_jobs("train", [Job(functools.partial(exec, code), needs="ranks")], Executor(compute=Compute(ranks=2)))
