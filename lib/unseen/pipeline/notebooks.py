"""A workspace's notebooks: their cells, their parameters, and where the executed copy of each is."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from unseen.errors import UnseenError
from unseen.pipeline.parameters import filled, values_for
from unseen.pipeline.workspace import Workspace


def notebook_paths(workspace: Workspace) -> list[Path]:
    paths = (workspace.root / "notebooks").rglob("*.ipynb")
    return sorted(path for path in paths if path.parent.name != ".ipynb_checkpoints")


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

    for source in python_of(notebook):
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except SyntaxError:
            continue
        for node in nodes:
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == method:
                yield list(map(text, node.args)), {str(each.arg): text(each.value) for each in node.keywords}


def python_of(notebook: NotebookNode) -> list[str]:
    return [TransformerManager().transform_cell(cell.source) for cell in code_cells(notebook)]
