"""The stored copy of an executed notebook: small enough to commit, and the same file from any run of the same work."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode

from unseen.errors import UnseenError
from unseen.files import atomic
from unseen.pipeline.notebooks import code_cells, executed_path, read_notebook, tagged
from unseen.pipeline.workspace import Workspace

_WIDGET = "application/vnd.jupyter.widget-view+json"  # Such as a download's progress bar. Its id is random.
_PICTURES = ("image/png", "image/jpeg", "image/gif")


def store(
    workspace: Workspace, source: Path, executed: NotebookNode, results: str = "", same_plan: bool = False
) -> None:
    """It links to its figures, and holds no progress line, warning, time, address, or path of the workspace.

    `results` is the fingerprint of what its stage wrote, through which later stages depend on that. Without one, the
    stored copy's is kept. With `same_plan`, a stored copy that has the same results and outputs stays, since only prose
    and comments can differ.
    """
    path, injected = executed_path(workspace, source), tagged(executed, "injected-parameters")
    executed.cells = [cell for cell in executed.cells if cell not in injected]
    for name in ("papermill", "widgets"):
        executed.metadata.pop(name, None)
    executed.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in executed.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    for cell in code_cells(executed):
        cell.outputs = list(_lasting(cell.outputs, workspace, path))
    with contextlib.suppress(FileNotFoundError, UnseenError):
        stored = read_notebook(path)
        results = results or stored.metadata.get("results", "")
        if same_plan and (stored.metadata.get("results", ""), _outputs(stored)) == (results, _outputs(executed)):
            return
    executed.metadata.results = results
    with atomic(path) as scratch:
        nbformat.write(executed, scratch)


def _lasting(outputs: list[NotebookNode], workspace: Workspace, path: Path) -> Iterator[NotebookNode]:
    """The terminal has shown the rest. The kernel cuts what is printed into pieces by the clock, so they are joined."""
    shown = (each for each in outputs if each.get("name") != "stderr" and _WIDGET not in each.get("data", {}))
    for is_printed, group in itertools.groupby(shown, lambda each: each.output_type == "stream"):
        if is_printed:
            text = "".join(each.text for each in group)
            yield nbformat.v4.new_output("stream", text=_portable(text, workspace.root))
            continue
        for output in group:
            if file := output.metadata.get("unseen", {}).get("file"):
                link = quote(os.path.relpath(workspace.reports / "figures" / file, path.parent))
                output.data["text/html"] = re.sub(r'src="data:[^"]*"', f'src="{link}"', output.data["text/html"])
            for kind, held in output.data.items():
                if isinstance(held, str) and kind not in _PICTURES:
                    output.data[kind] = _portable(held, workspace.root)
            yield output


def _portable(text: str, root: Path) -> str:
    relative = re.sub(rf"(?<![\w./-]){re.escape(str(root))}/", "", text)
    return re.sub(r" at 0x[0-9a-f]+(?=>)", "", relative)


def _outputs(notebook: NotebookNode) -> list[list[NotebookNode]]:
    return [cell.outputs for cell in code_cells(notebook)]
