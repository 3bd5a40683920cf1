"""A stage's notebook as a page: its present prose around the outputs of its last run, and what that run recorded."""

import copy
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape
from nbconvert import HTMLExporter
from nbformat import NotebookNode

from unseen.analysis.claims import Claim
from unseen.config.workspace import Workspace
from unseen.pipeline.notebooks import calls, code_cells, executed_path, read_notebook, tagged

# The basic template is bare HTML: the others load scripts from the web.
_TEMPLATE = """{% extends "base.html.j2" %}
{% block input_group %}
<details class="code"><summary>Code</summary><pre>{{ cell.source | e }}</pre></details>
{% endblock %}"""


class Page:
    def __init__(self, workspace: Workspace, stage: str, source: Path) -> None:
        self.stage, self._profile = stage, workspace.params.profile
        self.path = source.relative_to(workspace.root / "notebooks")
        self.link = "-".join(self.path.with_suffix(".html").parts)
        self._notebook, executed = read_notebook(source), executed_path(workspace, source)
        self.ran = executed.exists()
        ran = read_notebook(executed) if self.ran else None
        if ran and len(code_cells(self._notebook)) != len(code_cells(ran)):
            self._notebook = ran  # The prose no longer fits.
        for number, cell in enumerate(code_cells(self._notebook)):
            past = code_cells(ran)[number] if ran else {}
            cell.source, cell.outputs = past.get("source", cell.source), past.get("outputs", [])
        prose = (
            line for cell in self._notebook.cells if cell.cell_type == "markdown" for line in cell.source.splitlines()
        )
        self.title = next((line[2:] for line in prose if line.startswith("# ")), source.stem).replace("`", "")

    def recorded(self, kind: str) -> Iterator[dict[str, Any]]:
        """The facts that were stored with each output of a kind: "claim", "figure" or "table"."""
        outputs = (output for cell in code_cells(self._notebook) for output in cell.outputs)
        return (facts for output in outputs if kind in (facts := _facts(output)))

    def claims(self) -> list[Claim]:
        """Those that it judged. Before it has run, those that its code states."""
        if self.ran:
            return [Claim.from_record(facts["claim"]) for facts in self.recorded("claim")]
        reason = f"Run `dvc repro {self.stage}`."
        stated = {
            given[0]: (given[1], named)
            for given, named in calls(self._notebook, "judge")
            if all(given[:2]) and given[1:]
        }
        return [
            Claim(
                name,
                text,
                "not run",
                reason,
                None,
                named.get("paper", ""),
                part=named.get("part", ""),
                profile=self._profile,
            )
            for name, (text, named) in stated.items()
        ]

    def download(self, name: str) -> str:
        """Where a table of this page is offered, without the suffix."""
        return f"downloads/{self.path.stem}-{re.sub(r'[^0-9A-Za-z_-]', '_', name)}"

    def html(self, tag: str = "") -> Markup:
        """The whole page, or the cells with a tag and without their code."""
        shown = copy.deepcopy(self._notebook)
        shown.cells = tagged(shown, tag) if tag else shown.cells
        if not shown.cells:
            return Markup()
        for output in (output for cell in code_cells(shown) for output in cell.outputs):
            facts = _facts(output)
            if "table" in facts:
                output.data["text/html"] += str(links(self.download(facts["table"]), csv="CSV", tex="LaTeX"))
            if "file" in facts:
                output.data["text/html"] = re.sub(r'src="(\.\./)+', 'src="', output.data["text/html"])
                if "figure" in facts:
                    output.data["text/html"] += str(links(f"figures/{facts['figure']}", svg="SVG", png="PNG"))
        body = _exporter(bool(tag)).from_notebook_node(shown)[0]
        return Markup(re.sub(r'<a href="([^":]+)\.ipynb">(.*?)</a>', self._relinked, body))

    def _relinked(self, link: re.Match[str]) -> str:
        """A link to another notebook. `site` makes plain text of one that has no page."""
        target = Path("/", self.path.parent, link[1]).resolve().parts[1:]
        return f'<a class="notebook" href="{"-".join(target)}.html">{link[2]}</a>'


def links(stem: str, **kinds: str) -> Markup:
    listed = ", ".join(f'<a href="{escape(quote(stem))}.{suffix}">{name}</a>' for suffix, name in kinds.items())
    return Markup(f'<p class="small">Download: {listed}</p>')


def _facts(output: NotebookNode) -> dict[str, Any]:
    return output.get("metadata", {}).get("unseen", {})


@functools.cache
def _exporter(without_code: bool) -> Any:
    hidden = {f"exclude_{part}": True for part in ("anchor_links", "input_prompt", "output_prompt")}
    return HTMLExporter(template_name="basic", raw_template=_TEMPLATE, exclude_input=without_code, **hidden)
