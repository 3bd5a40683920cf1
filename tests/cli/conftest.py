import contextlib
import os
import re
import subprocess
import sys
import time

import psutil
import pytest


@pytest.fixture(scope="module")
def installed(tmp_path_factory, root, commands):
    """Commands get the library from a built wheel, in a path with a space."""
    folder = tmp_path_factory.mktemp("installed") / "my packages"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", folder, root], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield folder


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
