"""The static site. It needs no network, and shows its text and figures without scripts."""

import functools
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from unseen.analysis.stats import VERDICTS
from unseen.analysis.tables import as_csv, write_table
from unseen.analysis.theme import SMOKE_WARNING
from unseen.errors import UnseenError
from unseen.files import atomic, write_json, write_text
from unseen.pipeline.graph import Graph
from unseen.pipeline.workspace import Workspace
from unseen.report.cells import render, scrolling
from unseen.report.downloads import write_downloads
from unseen.report.evidence import Evidence
from unseen.report.notebooks import Page
from unseen.report.provenance import Origins, benchmarks


def build_site(workspace: Workspace) -> Path:
    """Write the tables of claims and the site, and return the front page's path."""
    reports, graph = workspace.reports, Graph(workspace.root)
    pages = [Page(workspace, stage, source) for stage, source in graph.notebooks.items()]
    if not any(page.ran for page in pages):
        raise UnseenError(f"{reports} has no results yet. Run `dvc repro`.")
    origins = Origins(workspace, graph)
    evidence = Evidence(pages, [path.stem for path in reports.glob("tables/[!.]*.csv")])
    claims = evidence.claims
    write_table(reports / "claims.csv", claims, workspace.params.profile)
    write_table(reports / "claim_parts.csv", evidence.effects, workspace.params.profile)
    write_json(reports / "metrics/claims.json", claims.set_index("id")["ours"].dropna().round(4).to_dict())
    with atomic(reports / "site") as site:
        _copy_results(reports, site, pages)
        templates = Environment(loader=PackageLoader("unseen.report"), autoescape=True, undefined=StrictUndefined)
        templates.filters["code"] = _with_code
        is_smoke = "smoke" in {*claims["profile"], *(run["profile"] for run in origins.runs.values())}
        templates.globals.update(pages=pages, origins=origins, evidence=evidence, warning=SMOKE_WARNING * is_smoke)
        parts: Any = templates.get_template("parts.html").module
        cells = functools.partial(render, pages=pages, parts=parts)

        def table(rows: pd.DataFrame, name: str, shown: bool = True) -> Markup:
            write_downloads(site / "downloads" / name, as_csv(rows))
            return scrolling(rows.to_html(border=0, index=False)) * shown + parts.downloads(f"downloads/{name}")

        def write(name: str, template: str = "", **values: Any) -> None:
            values |= {"here": Path(name).stem, "table": table, "cells": cells, "parts": parts}
            write_text(site / name, templates.get_template(template or name).render(values))

        for page in pages:
            write(page.link, "notebook.html", page=page)
        counts = Counter(claims["verdict"])
        write("index.html", counts=[(verdict, counts[verdict]) for verdict in VERDICTS if counts[verdict]])
        figures = [(facts, page) for page in pages for facts in page.recorded("figure") if facts["paper"]]
        write("figures.html", figures=sorted(figures, key=lambda each: _natural(each[0]["paper"])))
        write("speed.html", benchmarks=benchmarks(workspace))
        for name in ("notebooks", "data", "departures", "provenance"):
            write(f"{name}.html")
    return reports / "site" / "index.html"


def _copy_results(reports: Path, site: Path, pages: list[Page]) -> None:
    for folder in ("figures", "tables"):
        (site / folder).mkdir(parents=True)
        if (reports / folder).exists():
            shutil.copytree(reports / folder, site / folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    for name in ("claims.csv", "claim_parts.csv"):
        shutil.copyfile(reports / name, site / "tables" / name)
    for page in pages:
        for facts in page.recorded("table"):
            write_downloads(site / page.download(facts["table"]), facts["csv"])


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), text).replace("figures", "figure")


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
