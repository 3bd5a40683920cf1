"""Time and memory: what each stage's last run took, and from what it was made; and what work to come will need."""

import contextlib
import platform
import re
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil

from unseen.config.workspace import Workspace
from unseen.files import read_manifest, write_json
from unseen.pipeline.jobs import Needs, available_cores
from unseen.provenance import builds, commit

VERSION = 1


class Need(NamedTuple):
    """Of one process that did all of the work, in seconds and bytes."""

    part: str
    work: str
    needs: Needs
    seconds: float
    memory: float = 0.0
    disk: float = 0.0


class Meter:
    """Times a block, and samples the resident memory of this process and all below it. Shared pages count in each."""

    def __init__(self, every: float = 0.5) -> None:
        self.seconds, self.peak = 0.0, 0
        self._every, self._done = every, threading.Event()

    def __enter__(self) -> Self:
        self._start, self._watcher = time.monotonic(), threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.monotonic() - self._start
        self._sample()
        self._done.set()
        self._watcher.join()

    def _watch(self) -> None:
        while not self._done.wait(self._every):
            self._sample()

    def _sample(self) -> None:
        total = 0
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with contextlib.suppress(psutil.Error):  # It has just ended.
                total += process.memory_info().rss
        self.peak = max(self.peak, total)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{available_cores()} cores of {named[1] if named else platform.machine()}"


def write_cost(workspace: Workspace, notebook: Path, meter: Meter, reused: bool, plan: dict[str, Any]) -> None:
    """`reused` says that some of the work was found done, so that a run from nothing takes longer."""
    cost = {"seconds": round(meter.seconds, 1), "peak_bytes": meter.peak, "reused": reused}
    origin = {"profile": workspace.params.profile, "machine": machine(), "commit": commit(), "versions": builds()}
    run = {"ended": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", "plan": plan}
    write_json(_path(workspace, notebook), {"format": "unseen-cost", "version": VERSION} | origin | run | cost)


def read_cost(workspace: Workspace, notebook: Path) -> dict[str, Any] | None:
    path = _path(workspace, notebook)
    types = {"seconds": float, "peak_bytes": float, "profile": str, "machine": str, "versions": dict[str, str]}
    return read_manifest(path, "cost", VERSION, **types) if path.exists() else None


def _path(workspace: Workspace, notebook: Path) -> Path:
    return workspace.reports / "costs" / notebook.relative_to(workspace.root / "notebooks").with_suffix(".json")
