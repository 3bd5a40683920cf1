"""A workspace's notebooks: their sources, their last runs, and the two joined as HTML."""

import functools
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from ruamel.yaml import YAML

from unseen.config.workspace import Workspace
from unseen.errors import UnseenError


def notebook_paths(workspace: Workspace) -> list[Path]:
    paths = (workspace.root / "notebooks").rglob("*.ipynb")
    return sorted(path for path in paths if path.parent.name != ".ipynb_checkpoints")


def stage_notebooks(workspace: Workspace) -> dict[str, Path]:
    """Each stage of dvc.yaml that runs a notebook, in order."""
    found = {}
    for name, stage in YAML(typ="safe").load(workspace.root / "dvc.yaml")["stages"].items():
        commands = {name: stage.get("cmd")}
        if isinstance(items := stage.get("foreach"), dict):
            commands = {
                f"{name}@{key}": stage["do"]["cmd"].replace("${item.notebook}", item["notebook"])
                for key, item in items.items()
                if isinstance(item, dict) and "notebook" in item
            }
        for title, command in commands.items():
            if match := re.fullmatch(r"unseen stage (notebooks/\S+)", str(command)):
                found[title] = workspace.root / match[1]
    return found


def executed_path(workspace: Workspace, source: Path) -> Path:
    return workspace.artifacts / source.relative_to(workspace.root)


def read_notebook(path: Path) -> NotebookNode:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise UnseenError(f"{path} is not a valid notebook: {str(error)[:200]}") from None


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]


def render_notebook(source: Path, executed: Path) -> tuple[str, str]:
    """The title and the HTML of a notebook: its present prose, around the code and outputs of its last run, if any."""
    notebook = read_notebook(source)
    ran = read_notebook(executed) if executed.exists() else None
    if ran and len(code_cells(notebook)) != len(code_cells(ran)):
        notebook = ran  # The prose no longer fits.
    for number, cell in enumerate(code_cells(notebook)):
        past = code_cells(ran)[number] if ran else {}
        cell.source, cell.outputs = past.get("source", cell.source), past.get("outputs", [])
    lines = (line for cell in notebook.cells if cell.cell_type == "markdown" for line in cell.source.splitlines())
    title = next((line[2:] for line in lines if line.startswith("# ")), source.stem)
    return title, _exporter().from_notebook_node(notebook)[0]


@functools.cache
def _exporter() -> Any:
    from nbconvert import HTMLExporter  # Slow to import, and the plan stage must be quick.

    # The basic template is bare HTML: the others load scripts from the web.
    return HTMLExporter(
        template_name="basic", exclude_anchor_links=True, exclude_input_prompt=True, exclude_output_prompt=True
    )
