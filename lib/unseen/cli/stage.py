"""`unseen stage`: one notebook through papermill. It starts for every stage, so it imports no game and no model."""

import contextlib
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import papermill
import psutil
from filelock import FileLock, Timeout
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbformat import NotebookNode
from traitlets import default
from traitlets.config import Config

from unseen.errors import UnseenError
from unseen.files import write_json
from unseen.pipeline.costs import Meter, read_cost, results_key, write_cost
from unseen.pipeline.executed import store
from unseen.pipeline.notebooks import code_cells, fill_parameters, notebook_paths, read_notebook
from unseen.pipeline.plans import RETRY, plan_of, plan_path
from unseen.pipeline.progress import REUSED
from unseen.pipeline.workspace import MODE, PARAMS, Workspace, protect_larger_profile


def stage(notebook: Path, from_tables: bool = False) -> None:
    """With `from_tables`, the notebook computes no run: it redraws its figures and claims from the stored tables."""
    workspace, source = Workspace.open_current(), notebook.resolve()
    if source not in [path.resolve() for path in notebook_paths(workspace)]:
        raise UnseenError(f"{notebook} is not a notebook under {workspace.root / 'notebooks'}.")
    lock = workspace.root / ".cache" / "locks" / source.relative_to((workspace.root / "notebooks").resolve())
    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock).acquire(blocking=False)  # The system lets go of it when this process dies.
    except Timeout:
        raise UnseenError(f"{notebook} is already running in this workspace. Wait for it to end.") from None
    with held:
        params = shutil.copyfile(workspace.root / "params.yaml", lock.with_suffix(".yaml"))
        (reused := lock.with_suffix(".reused")).unlink(missing_ok=True)
        os.environ.update({PARAMS: str(params), REUSED: str(reused), MODE: "tables" if from_tables else "stage"})
        try:
            _run(Workspace.open(), notebook, source, from_tables)
        finally:
            del os.environ[PARAMS], os.environ[REUSED], os.environ[MODE]


def _run(workspace: Workspace, notebook: Path, source: Path, from_tables: bool) -> None:
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # It logs each error that it then raises.
    os.environ["PYTHONHASHSEED"] = "0"  # It goes through a set of strings in the same order each time.
    if parents := _parents_up_to_dvc():
        threading.Thread(target=_exit_with_dvc, args=(parents,), daemon=True).start()
    written = read_notebook(source)
    try:
        values = fill_parameters(written, workspace)
    except SyntaxError as error:
        raise UnseenError(f"{notebook}: its parameters cell is not valid Python: {error.msg}.") from None
    plan = {} if from_tables else plan_of(workspace, source, written)
    if last := not from_tables and read_cost(workspace, source):
        protect_larger_profile([workspace.params.profile], [last["profile"]], f"the stage of {notebook}")
    with Meter() as meter:
        executed = _execute(written, values, workspace.root, notebook)
    outputs = [output for cell in code_cells(executed) for output in cell.outputs]
    if any(output.output_type == "error" for output in outputs):  # papermill takes sys.exit(0) for success.
        raise UnseenError(f"{notebook} stopped before its end.")
    results = "" if from_tables else results_key(workspace, source)
    store(workspace, source, executed, results, same_plan=bool(last and last.get("plan") == plan))
    if not from_tables:
        write_cost(workspace, source, meter, Path(os.environ[REUSED]).exists(), plan, results)
        # DVC now records this file, so it must say what did run.
        retry = any(output.get("metadata", {}).get("unseen", {}).get("provisional") for output in outputs)
        write_json(plan_path(workspace, source), plan | RETRY if retry else plan)


def _execute(written: NotebookNode, values: dict[str, Any], root: Path, notebook: Path) -> NotebookNode:
    """The kernel is this Python, whichever kernels are installed. It listens on Unix sockets, so it needs no port."""
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:  # A socket's path must be short, and TMPDIR may not be.
        kernel = {"KernelManager": {"transport": "ipc", "ip": f"{sockets}/kernel"}}
        try:
            return papermill.execute_notebook(
                written,
                None,
                values,
                kernel_name="python3",
                config=Config(kernel),
                kernel_manager_class=_OwnKernel,
                cwd=str(root),
                progress_bar=False,
                shutdown_kernel="immediate",  # Unloading PyTorch politely takes seconds.
                stdout_file=sys.stdout,
                stderr_file=sys.stderr,
                extra_arguments=["--log-level=ERROR"],
            )
        except papermill.PapermillExecutionError as error:
            trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))  # An UnseenError's is its message.
            plain = error.ename in ("OSError", "PermissionError")
            raise UnseenError(f"{notebook}: {error.evalue if plain else trace}") from None
        except RuntimeError as error:
            if not str(error).startswith("Kernel di"):  # It died, or it didn't respond.
                raise
            raise UnseenError(
                f"{notebook}: its kernel died, perhaps for lack of memory. "
                "Close other programs or lower `workers` in params.yaml, and run again to resume."
            ) from None


class _OwnKernel(AsyncKernelManager):
    @default("kernel_spec_manager")
    def _only_the_native_kernel(self) -> KernelSpecManager:
        return KernelSpecManager(kernel_dirs=[])


def _parents_up_to_dvc() -> dict[psutil.Process, int]:
    """Each process from this one up to DVC, with its parent's id. Some shells, such as dash, stay between the two."""
    parents = {}
    with contextlib.suppress(psutil.Error):
        process: psutil.Process | None = psutil.Process()
        while process and "DVC_STAGE" in process.environ():  # DVC sets it for what it starts.
            parents[process] = process.ppid()
            process = process.parent()
    return parents


def _exit_with_dvc(parents: dict[psutil.Process, int]) -> None:
    """If DVC is killed, so are the kernel and this, which holds the lock until then. Workers end with the kernel."""
    with contextlib.suppress(psutil.NoSuchProcess):
        while all(process.ppid() == parent for process, parent in parents.items()):
            time.sleep(0.1)
    for process in (*psutil.Process().children(), psutil.Process()):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
