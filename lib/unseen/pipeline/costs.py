"""Time and memory: what each stage's results took to make, and from what."""

import contextlib
import platform
import re
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import psutil

from unseen import __version__
from unseen.files import checksum, files_in, read_manifest, write_json
from unseen.fingerprints import fingerprint
from unseen.pipeline.graph import Graph
from unseen.pipeline.jobs import available_cores
from unseen.pipeline.notebooks import executed_path
from unseen.pipeline.workspace import Workspace
from unseen.provenance import commit

VERSION = 1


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


def write_cost(
    workspace: Workspace, notebook: Path, meter: Meter, reused: bool, plan: dict[str, Any], results: str
) -> None:
    """`reused` says that some of the work was found done, so that a run from nothing takes longer.

    `results` is from `results_key`. A stage that has none is known by its executed notebook.

    The record of the run that computed the results stays, with its time and its commit, if this run found the same
    results done or only repeated it.
    """
    last, results = read_cost(workspace, notebook) or {}, results or checksum(executed_path(workspace, notebook))
    record = {"format": "unseen-cost", "version": VERSION, "profile": workspace.params.profile, "results": results}
    if record.items() <= last.items() and (reused or (last["plan"] == plan and not last["reused"])):
        record = last
    else:
        record |= {"seconds": round(meter.seconds, 1), "peak_bytes": meter.peak, "reused": reused, "machine": machine()}
        record |= {"commit": commit(), "versions": {"unseen": __version__} | plan["packages"]}
        record["ended"] = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    write_json(_path(workspace, notebook), record | {"plan": plan})


def read_cost(workspace: Workspace, notebook: Path) -> dict[str, Any] | None:
    path = _path(workspace, notebook)
    types = {"seconds": float, "peak_bytes": float, "profile": str, "machine": str, "versions": dict[str, str]}
    return read_manifest(path, "cost", VERSION, **types) if path.exists() else None


def _path(workspace: Workspace, notebook: Path) -> Path:
    return workspace.reports / "costs" / notebook.relative_to(workspace.root / "notebooks").with_suffix(".json")


def results_key(workspace: Workspace, notebook: Path) -> str:
    """Of a stage's tables, and of the JSON that describes each of its runs. Empty if it writes neither."""
    written = (file for out in Graph(workspace.root).outputs(notebook) for file in files_in(out))
    results = [checksum(file) for file in written if file.suffix in (".csv", ".json")]
    return fingerprint(results) if results else ""
