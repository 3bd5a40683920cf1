import functools
import os
import subprocess
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from unseen.errors import UnseenError
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job
from unseen.pipeline.progress import Progress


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


def test_time_left_counts_only_this_runs_work(monkeypatch, capsys):
    clock = iter([0, 30, 31])
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    progress = Progress("train", total=100, done=50)
    progress.update(60)
    progress.update(61)
    monkeypatch.undo()
    assert capsys.readouterr().out.splitlines() == ["train: resuming at 50%", "train: 60%, about 2 min 0 s left"]
