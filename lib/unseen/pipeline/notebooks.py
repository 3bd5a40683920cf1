"""A workspace's notebooks: which stages run them, what each depends on, and where its executed copy is."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from ruamel.yaml import YAML

from unseen.config import custom
from unseen.errors import UnseenError
from unseen.files import content_key
from unseen.fingerprints import code_in, fingerprint
from unseen.pipeline.parameters import KEY, filled, look_up, plain_settings, values_for
from unseen.pipeline.workspace import Workspace


def notebook_paths(workspace: Workspace) -> list[Path]:
    paths = (workspace.root / "notebooks").rglob("*.ipynb")
    return sorted(path for path in paths if path.parent.name != ".ipynb_checkpoints")


def stage_notebooks(workspace: Workspace) -> dict[str, Path]:
    """Each stage of dvc.yaml that runs a notebook, in order."""
    return {name: notebook for name, notebook, _ in _stages(workspace)}


def stage_outputs(workspace: Workspace, source: Path) -> list[Path]:
    """The files and folders that dvc.yaml says a notebook writes."""
    return [path for _, notebook, outs in _stages(workspace) if notebook == source for path in outs]


def _stages(workspace: Workspace) -> Iterator[tuple[str, Path, list[Path]]]:
    for name, stage in YAML(typ="safe").load(workspace.root / "dvc.yaml")["stages"].items():
        variants: dict[str, dict[str, Any]] = {name: {}}  # The values of each one's ${...}.
        if isinstance(items := stage.get("foreach"), dict):
            stage = stage["do"]
            variants = {
                f"{name}@{key}": {"key": key, "item.notebook": item["notebook"]}
                for key, item in items.items()
                if isinstance(item, dict) and "notebook" in item
            }
        outs = [out if isinstance(out, str) else next(iter(out)) for out in stage.get("outs", [])]
        for title, values in variants.items():
            command, *paths = (_interpolated(text, values) for text in (str(stage.get("cmd")), *outs))
            if match := re.fullmatch(r"unseen stage (notebooks/\S+)", command):
                yield title, workspace.root / match[1], [workspace.root / path for path in paths]


def _interpolated(text: str, values: dict[str, Any]) -> str:
    return re.sub(r"\$\{(.*?)\}", lambda found: str(values.get(found[1], found[0])), text)


def executed_path(workspace: Workspace, source: Path) -> Path:
    return workspace.reports / source.relative_to(workspace.root)


def read_notebook(path: Path) -> NotebookNode:
    """A cell with no id of its own gets its number, where nbformat would draw one at random."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        notebook = nbformat.v4.upgrade(nbformat.reads(text, as_version=4))
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise UnseenError(f"{path} is not a valid notebook: {str(error)[:200]}") from None
    for number, cell in enumerate(notebook.cells):
        if f'"{cell.get("id")}"' not in text:
            cell.id = f"unnamed-{number}"
    return notebook


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]


def tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def fill_parameters(notebook: NotebookNode, workspace: Workspace) -> dict[str, Any]:
    """Write the values of params.yaml into the `parameters` cell, and return them."""
    for cell in tagged(notebook, "parameters")[:1]:
        values = values_for(cell.source, workspace.params)
        cell.source = filled(cell.source, values)
        return values
    return {}


def calls(notebook: NotebookNode, method: str) -> Iterator[tuple[list[str], dict[str, str]]]:
    """The literal strings that each call of a method is given: its leading arguments, and its keywords."""

    def text(node: ast.expr) -> str:
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""

    for source in _python(notebook):
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except SyntaxError:
            continue
        for node in nodes:
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == method:
                yield list(map(text, node.args)), {str(each.arg): text(each.value) for each in node.keywords}


def plans(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """The plan of each notebook, by its path below notebooks/."""
    return {
        path.relative_to(workspace.root / "notebooks").as_posix(): plan_of(workspace, path, read_notebook(path))
        for path in notebook_paths(workspace)
    }


def plan_path(workspace: Workspace, source: Path) -> Path:
    return workspace.artifacts / "plan" / source.relative_to(workspace.root / "notebooks").with_suffix(".json")


def plan_of(workspace: Workspace, path: Path, notebook: NotebookNode) -> dict[str, Any]:
    """What a notebook depends on: its params, the files that they name, and its code. It fills its parameters."""
    read = params_read(workspace, path, notebook)
    try:
        fill_parameters(notebook, workspace)  # So an edit that the stage would override reruns nothing.
        code = fingerprint(code_in(_python(notebook)))
    except SyntaxError as error:
        code = str(error)  # A draft must not stop the study. If it is a stage, its run shows the error.
    files = {
        name: custom.digest(name) or " ".join(map(content_key, custom.paths_of(name))) for name in custom.named_in(read)
    }
    return {"params": read, "code": code} | ({"files": files} if files else {})


def params_read(workspace: Workspace, path: Path, notebook: NotebookNode) -> dict[str, Any]:
    settings = plain_settings(workspace.params)
    del settings["workers"], settings["compute"]  # They change a result only by rounding.
    keys = notebook.metadata.get("unseen", {}).get("params", list(settings))
    read = {key: look_up(settings, key) for key in keys}
    if None in read.values():
        raise UnseenError(f"{path}: its metadata lists params that do not exist: {keys}.")
    for cell in tagged(notebook, "parameters"):
        read |= {key: look_up(settings, key) for key in KEY.findall(cell.source)}
    return read


def _python(notebook: NotebookNode) -> list[str]:
    return [TransformerManager().transform_cell(cell.source) for cell in code_cells(notebook)]
