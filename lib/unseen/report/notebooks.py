"""A stage's notebook as a page: its present prose around the outputs of its last run, and what that run recorded."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from unseen.analysis.claims import Claim
from unseen.pipeline.notebooks import calls, code_cells, executed_path, read_notebook
from unseen.pipeline.workspace import Workspace


class Page:
    def __init__(self, workspace: Workspace, stage: str, source: Path) -> None:
        self.stage, self._profile = stage, workspace.params.profile
        self.path = source.relative_to(workspace.root / "notebooks")
        self.link = "-".join(self.path.with_suffix(".html").parts)
        self.notebook, executed = read_notebook(source), executed_path(workspace, source)
        self.ran = executed.exists()
        ran = read_notebook(executed) if self.ran else None
        if ran and len(code_cells(self.notebook)) != len(code_cells(ran)):
            self.notebook = ran  # The prose no longer fits.
        for number, cell in enumerate(code_cells(self.notebook)):
            past = code_cells(ran)[number] if ran else {}
            cell.source, cell.outputs = past.get("source", cell.source), past.get("outputs", [])
        prose = (
            line for cell in self.notebook.cells if cell.cell_type == "markdown" for line in cell.source.splitlines()
        )
        self.title = next((line[2:] for line in prose if line.startswith("# ")), source.stem).replace("`", "")

    def recorded(self, kind: str) -> Iterator[dict[str, Any]]:
        """The facts that were stored with each output of a kind: "claim", "figure" or "table"."""
        outputs = (output for cell in code_cells(self.notebook) for output in cell.outputs)
        return (facts for output in outputs if kind in (facts := facts_of(output)))

    def claims(self) -> list[Claim]:
        """Those that it judged. Before it has run, those that its code names."""
        if self.ran:
            return [Claim.from_record(facts["claim"]) for facts in self.recorded("claim")]
        reason = f"Run `dvc repro {self.stage}`."
        named = {given[0]: (given[1], keys) for given, keys in calls(self.notebook, "judge") if given[1:] and given[0]}
        return [
            Claim(
                name,
                statement,
                "not run",
                reason,
                paper=keys.get("paper", ""),
                part=keys.get("part", ""),
                profile=self._profile,
            )
            for name, (statement, keys) in named.items()
        ]

    def tables(self) -> list[str]:
        """The result tables that it names, in its code or with a figure or a claim."""
        named = [given[:1] for method in ("load_table", "save_table") for given, _ in calls(self.notebook, method)]
        named += [facts.get("tables", []) for facts in self.recorded("figure")]
        named += [list(claim.tables) for claim in self.claims()]
        return sorted({name for names in named for name in names if name})

    def download(self, name: str) -> str:
        """Where a table of this page is offered, without the suffix."""
        return f"downloads/{Path(self.link).stem}/{re.sub(r'[^0-9A-Za-z_-]', '_', name)}"


def facts_of(output: NotebookNode) -> dict[str, Any]:
    return output.get("metadata", {}).get("unseen", {})
