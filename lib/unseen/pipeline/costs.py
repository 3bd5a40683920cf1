"""Time and memory: what each stage's results took to make, and from what; and what work to come will need."""

import contextlib
import platform
import re
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil

from unseen.errors import UnseenError
from unseen.files import checksum, files_in, read_manifest, write_json
from unseen.fingerprints import fingerprint
from unseen.pipeline.jobs import Needs, available_cores
from unseen.pipeline.notebooks import executed_path, stage_outputs
from unseen.pipeline.workspace import Workspace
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


@contextlib.contextmanager
def attempt(workspace: Workspace, notebook: Path, plan: dict[str, Any]) -> Iterator[Meter]:
    """Measures a stage. If it fails or is interrupted, its cost is kept for the run that finishes its work."""
    meter = Meter()
    try:
        with meter:
            yield meter
    except BaseException:
        if plan:
            spent = _with_attempts(workspace, notebook, meter, plan) | {"params": plan["params"]}
            with contextlib.suppress(OSError):  # The disk may be full.
                write_json(_attempts_path(workspace, notebook), {"format": "unseen-attempts", "version": 1} | spent)
        raise


def write_cost(workspace: Workspace, notebook: Path, meter: Meter, reused: bool, plan: dict[str, Any]) -> None:
    """`reused` says that some of the work was found done, so that a run from nothing takes longer.

    A run that only repeats the recorded one leaves the file as it is, unless it is the first to do all of the work.
    One that finds the recorded results done, as after an edit of a plot, keeps the time that it took to make them.
    """
    cost = _with_attempts(workspace, notebook, meter, plan) if reused else _measured(meter)
    cost |= {"reused": reused, "machine": machine()}
    run = {"profile": workspace.params.profile, "plan": plan, "results": _results_key(workspace, notebook)}
    last = read_cost(workspace, notebook) or {}
    _attempts_path(workspace, notebook).unlink(missing_ok=True)
    if all(last.get(name) == value for name, value in run.items()) and (reused or not last.get("reused")):
        return
    if reused and last.get("results") == run["results"] and last["seconds"] > cost["seconds"]:
        cost = {name: last[name] for name in cost}
    origin = {"commit": commit(), "versions": builds(), "ended": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"}
    write_json(_path(workspace, notebook), {"format": "unseen-cost", "version": VERSION} | origin | run | cost)


def read_cost(workspace: Workspace, notebook: Path) -> dict[str, Any] | None:
    path = _path(workspace, notebook)
    types = {"seconds": float, "peak_bytes": float, "profile": str, "machine": str, "versions": dict[str, str]}
    return read_manifest(path, "cost", VERSION, **types) if path.exists() else None


def _path(workspace: Workspace, notebook: Path) -> Path:
    return workspace.reports / "costs" / notebook.relative_to(workspace.root / "notebooks").with_suffix(".json")


def _results_key(workspace: Workspace, notebook: Path) -> str:
    """Of a stage's tables, and of the JSON that describes each of its runs. With neither, of its executed notebook."""
    written = (file for out in stage_outputs(workspace, notebook) for file in files_in(out))
    results = [file for file in written if file.suffix in (".csv", ".json")]
    return fingerprint(list(map(checksum, results or files_in(executed_path(workspace, notebook)))))


def _measured(meter: Meter) -> dict[str, Any]:
    return {"seconds": round(meter.seconds, 1), "peak_bytes": meter.peak}


def _with_attempts(workspace: Workspace, notebook: Path, meter: Meter, plan: dict[str, Any]) -> dict[str, Any]:
    """Together with those since the stage last finished, if they had the same params."""
    with contextlib.suppress(UnseenError):
        spent = read_manifest(_attempts_path(workspace, notebook), "attempts", 1, seconds=float, peak_bytes=float)
        if spent.get("params") == plan.get("params"):
            seconds = round(spent["seconds"] + meter.seconds, 1)
            return {"seconds": seconds, "peak_bytes": max(spent["peak_bytes"], meter.peak)}
    return _measured(meter)


def _attempts_path(workspace: Workspace, notebook: Path) -> Path:
    return workspace.root / ".cache" / "attempts" / _path(workspace, notebook).relative_to(workspace.reports / "costs")
