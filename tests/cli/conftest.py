import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
def warmed(root, commands):
    """Inside it, `unseen` and kernels start with these modules imported. See tests/helpers/warm.py."""

    @contextlib.contextmanager
    def start(modules):
        with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
            folder, warm = Path(name), [str(root / "tests/helpers/warm.py"), f"{name}/socket"]
            stand_in = [sys.executable, "-I", "-S", *warm]
            (folder / "unseen").write_text(f'#!/bin/sh\nexec {shlex.join(stand_in)} unseen "$@"\n')
            (folder / "unseen").chmod(0o755)
            patch.setenv(
                "WARM_MODULES", f"papermill dvc.repo ipykernel.kernelapp pandas pydantic.main gymnasium {modules}"
            )
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen([sys.executable, "-P", *warm], **pipes) as server:
                assert server.stdout.readline() == b"ready\n"
                patch.setenv("PATH", name, prepend=os.pathsep)
                yield

    return start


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
