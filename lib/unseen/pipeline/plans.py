"""What each stage's notebook depends on: the params that it reads, a user's files among them, and its code."""

import functools
import json
from dataclasses import asdict
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from unseen.config import custom
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.in_context.store import Dataset
from unseen.pipeline.notebooks import code_cells, notebook_paths, read_notebook
from unseen.provenance import source_fingerprint


def plans(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """By each notebook's path below notebooks/."""
    settings = json.loads(json.dumps(asdict(workspace.params)))
    del settings["workers"], settings["compute"]  # They change a result only by rounding.
    found = {}
    for path in notebook_paths(workspace):
        notebook = read_notebook(path)
        keys = notebook.metadata.get("unseen", {}).get("params", list(settings))
        try:
            read = {key: functools.reduce(dict.__getitem__, key.split("."), settings) for key in keys}
        except (KeyError, TypeError):
            raise UnseenError(f"{path}: its metadata lists params that do not exist: {keys}.") from None
        cells = [TransformerManager().transform_cell(cell.source) for cell in code_cells(notebook)]
        try:
            code = source_fingerprint(cells)
        except SyntaxError as error:
            code = str(error)  # A draft must not stop the study. If it is a stage, its run shows the error.
        files = {name: custom.digest(name) for name in custom.named_in(read)}
        if dataset := read.get("headline.dataset"):
            files[dataset] = Dataset(custom.locate(dataset)).origin.get("key", "")
        name = path.relative_to(workspace.root / "notebooks").as_posix()
        found[name] = {"params": read, "code": code} | ({"files": files} if files else {})
    return found
