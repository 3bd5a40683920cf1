"""A notebook's plan: the params, files, code and packages that its results depend on. Its stage depends on that."""

import copy
import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from unseen.config import custom
from unseen.errors import UnseenError
from unseen.files import atomic, write_json
from unseen.fingerprints import code_in, fingerprint
from unseen.pipeline.keys import described
from unseen.pipeline.notebooks import notebook_paths, python_of, read_notebook, tagged
from unseen.pipeline.parameters import KEY, filled, look_up, plain, values_for
from unseen.pipeline.workspace import Workspace

Plan = dict[str, Any]
RETRY = {"retry": True}  # Added to the plan of a stage that fell back, so that the next plan differs from it.


def write_plans(workspace: Workspace, retry: bool = True) -> dict[Path, Plan]:
    """Write each notebook's plan, and return them. Without `retry`, a stage that fell back stays current."""
    plans = {path: plan_of(workspace, path, read_notebook(path)) for path in notebook_paths(workspace)}
    with atomic(folder := workspace.artifacts / "plan") as scratch:
        scratch.mkdir()
        for source, plan in plans.items():
            path = plan_path(workspace, source)
            stays = not retry and path.exists() and json.loads(path.read_bytes()) == plan | RETRY
            write_json(scratch / path.relative_to(folder), plan | RETRY if stays else plan)
    return plans


def plan_path(workspace: Workspace, source: Path) -> Path:
    return workspace.artifacts / "plan" / source.relative_to(workspace.root / "notebooks").with_suffix(".json")


def plan_of(workspace: Workspace, path: Path, notebook: NotebookNode) -> Plan:
    read, notebook = params_read(workspace, path, notebook), copy.deepcopy(notebook)
    _, of_settings = described(list(_settings_classes(read, type(workspace.params).__module__)))
    try:
        for cell in tagged(notebook, "parameters")[:1]:  # The values that a stage fills in are params, and not code.
            cell.source = filled(cell.source, dict.fromkeys(values_for(cell.source, workspace.params)))
        of_cells = code_in(python_of(notebook))
    except SyntaxError as error:
        of_cells = code_in([repr(str(error))])  # A draft must not stop the study. Its own stage shows the error.
    params = plain(read)
    files = custom.files_named(params, workspace.params)
    code = fingerprint(of_cells.modules | of_settings.modules)
    return {"params": params, "files": files, "code": code, "packages": of_cells.packages | of_settings.packages}


def params_read(workspace: Workspace, path: Path, notebook: NotebookNode) -> dict[str, Any]:
    """Those that its metadata lists, or else all, and those of its parameters. A listed name may be a property."""
    params = workspace.params
    # Of where the work runs, only the device and the precision change a result.
    every = [each.name for each in dataclasses.fields(params) if each.name not in ("workers", "compute")]
    listed = [*notebook.metadata.get("unseen", {}).get("params", every), "compute.device", "compute.precision"]
    if unknown := [key for key in listed if look_up(params, key) is None]:
        raise UnseenError(f"{path}: its metadata lists params that do not exist: {', '.join(unknown)}.")
    tied = [key for cell in tagged(notebook, "parameters") for key in KEY.findall(cell.source)]
    return {key: look_up(params, key) for key in (*listed, *tied)}


def _settings_classes(value: Any, schema: str) -> Iterator[type]:
    """The module `schema` imports every part of the study, so a class of its own counts only by its bases."""
    if dataclasses.is_dataclass(value):
        yield from (each for each in type(value).__mro__ if each.__module__ != schema)
        value = [getattr(value, each.name) for each in dataclasses.fields(value)]
    elif isinstance(value, type):
        yield value
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _settings_classes(each, schema)
