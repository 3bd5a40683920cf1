"""`unseen stage`: one notebook through papermill. It starts for every stage, so it imports no game and no model."""

import contextlib
import os
import re
import shutil
import sys
import threading
import time
from pathlib import Path

import papermill
import psutil
from filelock import FileLock, Timeout

from unseen.errors import UnseenError
from unseen.files import write_json
from unseen.pipeline.costs import attempt, read_cost, write_cost
from unseen.pipeline.executed import store
from unseen.pipeline.notebooks import code_cells, fill_parameters, notebook_paths, plan_of, plan_path, read_notebook
from unseen.pipeline.progress import tells_of_reuse
from unseen.pipeline.workspace import MODE, PARAMS, Workspace, protect_larger_profile


def stage(notebook: Path, from_tables: bool = False) -> None:
    """With `from_tables`, the notebook computes no run: it redraws its figures and claims from the stored tables."""
    workspace, source = Workspace.open(), notebook.resolve()
    workspace.require_current()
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
        os.environ.update({PARAMS: str(params), MODE: "tables" if from_tables else "stage"})
        try:
            _run(Workspace.open(), notebook, source, from_tables)
        finally:
            del os.environ[PARAMS], os.environ[MODE]


def _run(workspace: Workspace, notebook: Path, source: Path, from_tables: bool) -> None:
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # The kernel is this environment's Python.
    os.environ["PYTHONHASHSEED"] = "0"  # It goes through a set of strings in the same order each time.
    if line := _line_from_dvc():
        threading.Thread(target=_exit_with_dvc, args=(line,), daemon=True).start()
    written = read_notebook(source)
    try:
        values = fill_parameters(written, workspace)
    except SyntaxError as error:
        raise UnseenError(f"{notebook}: its parameters cell is not valid Python: {error.msg}.") from None
    plan = {} if from_tables else plan_of(workspace, source, written)
    if last := not from_tables and read_cost(workspace, source):
        protect_larger_profile([workspace.params.profile], [last["profile"]], f"the stage of {notebook}")
    try:
        with attempt(workspace, source, plan) as meter:
            executed = papermill.execute_notebook(
                written,
                None,
                values,
                kernel_name="python3",
                cwd=str(workspace.root),
                progress_bar=False,
                shutdown_kernel="immediate",  # Unloading PyTorch politely takes seconds.
                stdout_file=sys.stdout,
                stderr_file=sys.stderr,
                extra_arguments=["--log-level=ERROR"],
            )
    except papermill.PapermillExecutionError as error:
        trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
        plain = error.ename in ("UnseenError", "MissingTableError", "OSError", "PermissionError")
        raise UnseenError(f"{notebook}: {error.evalue if plain else trace}") from None
    outputs = [output for cell in code_cells(executed) for output in cell.outputs]
    if any(output.output_type == "error" for output in outputs):  # papermill takes sys.exit(0) for success.
        raise UnseenError(f"{notebook} stopped before its end.")
    reused = tells_of_reuse("".join(output.text for output in outputs if output.get("name") == "stdout"))
    store(workspace, source, executed, same_plan=bool(last and last.get("plan") == plan))
    if not from_tables:
        write_cost(workspace, source, meter, reused, plan)
        # DVC now records this file, so it must say what did run. The next plan differs from one with `retry`.
        retry = any(output.get("metadata", {}).get("unseen", {}).get("provisional") for output in outputs)
        write_json(plan_path(workspace, source), plan | ({"retry": True} if retry else {}))


def _line_from_dvc() -> dict[psutil.Process, int]:
    """Each process from this one up to DVC, with its parent's id. Some shells, such as dash, stay between the two."""
    line = {}
    with contextlib.suppress(psutil.Error):
        process: psutil.Process | None = psutil.Process()
        while process and "DVC_STAGE" in process.environ():  # DVC sets it for what it starts.
            line[process] = process.ppid()
            process = process.parent()
    return line


def _exit_with_dvc(line: dict[psutil.Process, int]) -> None:
    """If DVC is killed, so are the kernel and this, which holds the lock until then. Workers end with the kernel."""
    with contextlib.suppress(psutil.NoSuchProcess):
        while all(process.ppid() == parent for process, parent in line.items()):
            time.sleep(0.1)
    for process in (*psutil.Process().children(), psutil.Process()):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
