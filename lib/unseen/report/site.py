"""The static site. It needs no network and no script."""

import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from unseen.analysis.claims import gather
from unseen.analysis.stats import Estimate
from unseen.analysis.tables import as_csv, as_latex, write_table
from unseen.analysis.theme import SMOKE_WARNING
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.files import atomic, write_json, write_text
from unseen.pipeline.notebooks import stage_notebooks
from unseen.report.notebooks import Page, links
from unseen.report.provenance import Origins, benchmarks


def build_site(workspace: Workspace) -> Path:
    """Write claims.csv and the site, and return the front page's path."""
    reports = workspace.reports
    pages = [Page(workspace, stage, source) for stage, source in stage_notebooks(workspace).items()]
    if not any(page.ran for page in pages):
        raise UnseenError(f"{reports} has no results yet. Run `dvc repro`.")
    origins = Origins(workspace)
    claims = gather(claim for page in pages for claim in page.claims())
    write_table(reports / "claims.csv", claims, workspace.params.profile)
    write_json(reports / "metrics/claims.json", claims.set_index("id")["ours"].dropna().round(4).to_dict())
    with atomic(reports / "site") as site:
        _copy_results(reports, site, pages)
        templates = Environment(loader=PackageLoader("unseen.report"), autoescape=True, undefined=StrictUndefined)
        templates.filters["code"] = _with_code
        is_smoke = "smoke" in {*claims["profile"], *(run["profile"] for run in origins.runs.values())}
        templates.globals.update(pages=pages, origins=origins, warning=SMOKE_WARNING * is_smoke)

        def table(rows: pd.DataFrame, name: str, shown: bool = True) -> Markup:
            write_text(site / f"downloads/{name}.csv", as_csv(rows))
            write_text(site / f"downloads/{name}.tex", as_latex(rows))
            html = Markup(f'<div class="scroll">{rows.to_html(border=0, index=False)}</div>')
            return html * shown + links(f"downloads/{name}", csv="CSV", tex="LaTeX")

        def write(name: str, template: str = "", **values: Any) -> None:
            text = templates.get_template(template or name).render(values, here=Path(name).stem, table=table)
            write_text(site / name, _without_dead_links(text, {page.link for page in pages}))

        for page in pages:
            write(page.link, "notebook.html", page=page)
        write("index.html", claims=_shown(claims, pages, origins), counts=Counter(claims["verdict"]).most_common())
        figures = [(facts, page) for page in pages for facts in page.recorded("figure") if facts["paper"]]
        write("figures.html", figures=sorted(figures, key=lambda each: _natural(each[0]["paper"])))
        write("speed.html", benchmarks=benchmarks(workspace))
        write("provenance.html", tables=sorted(path.name for path in (site / "tables").iterdir()))
        write("notebooks.html")
        write("departures.html")
    return reports / "site" / "index.html"


def _copy_results(reports: Path, site: Path, pages: list[Page]) -> None:
    for folder in ("figures", "tables"):
        (site / folder).mkdir(parents=True)
        if (reports / folder).exists():
            shutil.copytree(reports / folder, site / folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    shutil.copyfile(reports / "claims.csv", site / "tables" / "claims.csv")
    for page in pages:
        for facts in page.recorded("table"):
            for suffix in ("csv", "tex"):
                write_text(site / f"{page.download(facts['table'])}.{suffix}", facts[suffix])


def _shown(claims: pd.DataFrame, pages: list[Page], origins: Origins) -> pd.DataFrame:
    """With each one's interval as text, its notebooks, and whether it rests on stale results."""
    stated = {page: {claim.id for claim in page.claims()} for page in pages}
    judged_in = [[page for page in pages if name in stated[page]] for name in claims["id"]]
    effects = claims[["ours", "low", "high"]].to_numpy(float)
    return claims.assign(
        ours=["" if pd.isna(effect[0]) else str(Estimate(*effect)) for effect in effects],
        pages=pd.Series(judged_in, dtype=object),
        stale=[any(page.ran and page.stage in origins.stale for page in each) for each in judged_in],
    )


def _without_dead_links(text: str, pages: set[str]) -> str:
    """A notebook that is no stage has no page."""
    return re.sub(r'<a class="notebook" href="([^"]*)">(.*?)</a>', lambda a: a[0] if a[1] in pages else a[2], text)


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), text).replace("figures", "figure")


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
