"""A page's cells as HTML: code folded away, formulas as MathML, and each figure, table and claim with its links."""

import copy
import functools
import itertools
import re
import textwrap
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode

from unseen.analysis.claims import Claim
from unseen.pipeline.notebooks import code_cells, tagged
from unseen.report.downloads import ESTIMATE
from unseen.report.notebooks import Page, facts_of

# The basic template is bare HTML: the others load scripts from the web.
_TEMPLATE = """{% extends "base.html.j2" %}
{% block input_group %}
<details class="code"{{ " open" if nb.metadata.get("unseen", {}).get("unfolded") else "" }}><summary>Code</summary>
<pre>{{ cell.source | e }}</pre></details>
{% endblock %}"""
_FEWEST_LISTED = 4  # Sections.
_ROOM = {"long": 40, "phrase": 18}  # A class of the style sheet -> the characters above which a cell gets it.


def render(page: Page, tag: str = "", *, pages: list[Page], parts: Any) -> Markup:
    """The whole page, or the cells with a tag and without their code. `parts` has the macros of parts.html."""
    shown = copy.deepcopy(page.notebook)
    shown.cells = tagged(shown, tag) if tag else _folded(shown.cells)
    if not shown.cells:
        return Markup()
    siblings = {other.path.stem for other in pages if other.path.parent == page.path.parent}
    for cell in shown.cells:
        if cell.cell_type == "markdown":
            cell.source = _with_links(cell.source, siblings)
    anchored: set[str] = set()
    for output in (output for cell in code_cells(shown) for output in cell.outputs):
        facts = facts_of(output)
        if "claim" in facts:
            claim = Claim.from_record(facts["claim"])
            output.data = {"text/html": str(parts.judged(claim, page, claim.id not in anchored))}
            anchored.add(claim.id)
        if "table" in facts:
            output.data["text/html"] += str(parts.downloads(page.download(facts["table"])))
        if "file" in facts:
            output.data["text/html"] = _enlargeable(re.sub(r'src="(\.\./)+', 'src="', output.data["text/html"]))
            if "figure" in facts:
                output.data["text/html"] += str(parts.under_figure(facts, page))
        if "text/markdown" in output.get("data", {}):
            output.data["text/markdown"] = _with_links(output.data["text/markdown"], siblings)
    body = _exporter(bool(tag)).from_notebook_node(shown)[0]
    body = _relinked(body, page, {other.link for other in pages})
    return scrolling(body if tag else _with_contents(body, parts))


def scrolling(html: str) -> Markup:
    """Each table scrolls apart from its caption. An estimate stays on one line, and long text gets room to wrap."""

    def sized(cell: re.Match[str]) -> str:
        room = next((name for name, least in _ROOM.items() if len(cell[2]) > least), "")
        kind = "nowrap" if ESTIMATE.fullmatch(cell[2]) else room
        return f'<{cell[1]} class="{kind}">{cell[2]}' if kind else cell[0]

    html = re.sub(r"(?s)<style scoped.*?</style>", "", html)  # That of pandas would restyle every table of the page.
    html = re.sub(r"<(td|th)>([^<]*)", sized, html)
    return Markup(re.sub(r"(?s)<table\b.*?</table>", r'<div class="scroll" tabindex="0">\g<0></div>', html))


def _folded(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Code that shows nothing shares the next cell's fold. A bare value or `head()` goes into it, as a comment."""
    kept: list[NotebookNode] = []
    for cell in cells:
        if cell.cell_type == "code":
            is_preview = re.search(r"\.head\(\d*\)\s*$", cell.source)
            for output in list(cell.outputs):
                if output.output_type == "execute_result" and (is_preview or list(output.data) == ["text/plain"]):
                    cell.source += "\n" + textwrap.indent(output.data["text/plain"], "# ")
                    cell.outputs.remove(output)
            if kept and kept[-1].cell_type == "code" and not kept[-1].outputs:
                cell.source = f"{kept.pop().source}\n\n\n{cell.source}"
        kept.append(cell)
    return kept


def _with_links(markdown: str, siblings: set[str]) -> str:
    """The name of a numbered notebook in the same folder, such as 06_train, becomes a link."""
    return re.sub(
        r"\[[^]]*\]\([^)]*\)|`([^`]*)`|(?<![\w/])(\d\w+)(?!\.ipynb)",
        lambda found: f"[{name}]({name}.ipynb)" if (name := found[1] or found[2]) in siblings else found[0],
        markdown,
    )


def _relinked(html: str, page: Page, links: set[str]) -> str:
    """A link to another notebook leads to its page. A notebook that is no stage has none, and is plain text."""

    def relink(link: re.Match[str]) -> str:
        target = "-".join(Path("/", page.path.parent, link[1]).resolve().parts[1:]) + ".html"
        return f'<a href="{target}{link[2]}">{link[3]}</a>' if target in links else link[3]

    return re.sub(r'<a href="([^":]+)\.ipynb(#[^"]*|)">(.*?)</a>', relink, html)


def _with_contents(html: str, parts: Any) -> str:
    """A page with many sections lists them under its title."""
    heading = re.compile(r"<h2[^>]*>(.*?)</h2>")
    if len(titles := heading.findall(html)) < _FEWEST_LISTED:
        return html
    numbers = itertools.count(1)
    html = heading.sub(lambda found: f'<h2 id="section-{next(numbers)}">{found[1]}</h2>', html)
    listed = {f"section-{number}": Markup(title).striptags() for number, title in enumerate(titles, 1)}
    return html.replace("</h1>", f"</h1>{parts.contents(listed)}", 1)


def _enlargeable(html: str) -> str:
    """The style sheet shows the picture at a legible size while its box is ticked, and a tap on it ticks the box."""
    label = r'<label class="enlarge"><span class="scroll">\1</span><input type="checkbox"> Enlarge</label>'
    return re.sub(r'(<img src="[^"]*\.png" alt="[^"]*">)(?=<figcaption>)', label, html)


class _MathRenderer(IPythonRenderer):
    """nbconvert leaves a formula to MathJax, a script from the web. A browser shows MathML by itself."""

    def inline_math(self, body: str) -> str:
        return convert(body)

    def block_math(self, body: str) -> str:
        return f'<span class="scroll">{convert(body, display="block")}</span>'


def _as_html(markdown: str) -> str:
    return MarkdownWithMath(_MathRenderer(escape=False, exclude_anchor_links=True)).render(markdown)


@functools.cache
def _exporter(without_code: bool) -> Any:
    hidden = {f"exclude_{part}": True for part in ("anchor_links", "input_prompt", "output_prompt")}
    options = hidden | {"filters": {"markdown2html": _as_html}}
    return HTMLExporter(template_name="basic", raw_template=_TEMPLATE, exclude_input=without_code, **options)
