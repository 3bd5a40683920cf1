import contextlib
import re
import subprocess
import time

import psutil
import pytest


@pytest.fixture(scope="session")
def repro(commands):
    def run(folder, *arguments, **options):
        done = subprocess.run(["dvc", "repro", *arguments], cwd=folder, capture_output=True, text=True, **options)
        return done.returncode, re.findall(r"Running stage '(.+)'", done.stdout), done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def survivors():
    """The commands of those processes that do not end soon. They are then killed, so that later tests can run."""

    def running(processes):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    yield process, process.cmdline()

    def of(processes):
        deadline = time.monotonic() + 30
        while (left := dict(running(processes))) and time.monotonic() < deadline:
            time.sleep(0.05)
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        return list(left.values())

    return of
