"""The static HTML report. It needs no network and no script."""

import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from unseen.analysis.stats import Estimate, estimate
from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.files import atomic, write_text
from unseen.in_context.minihack.knobs import MEASURES
from unseen.pipeline.notebooks import executed_path, render_notebook, stage_notebooks
from unseen.report import factors, metrics, speed
from unseen.report.claims import JUDGED_IN, STAGES
from unseen.report.counterparts import COUNTERPARTS
from unseen.report.downloads import Downloads
from unseen.report.headline import MARGIN, PUBLISHED
from unseen.report.jericho import summaries as story_summaries
from unseen.report.minihack import summaries as study_summaries
from unseen.report.minihack.behaviour import typical_levels
from unseen.report.origins import Origins
from unseen.report.parts import TITLES, Parts
from unseen.report.procgen import summaries as pixel_summaries
from unseen.report.procgen.published import DIFFERENT
from unseen.report.style import SMOKE_WARNING
from unseen.report.twc import summaries as text_summaries

# What each part's page needs beside its results.
_NEEDS: dict[str, dict[str, Any]] = {
    "headline": {"published": PUBLISHED, "margin": MARGIN},
    "minihack": {"summaries": study_summaries, "measures": MEASURES, "typical_levels": typical_levels},
    "procgen": {"summaries": pixel_summaries, "different": DIFFERENT},
    "twc": {"summaries": text_summaries},
    "jericho": {"summaries": story_summaries},
}


def build_site(workspace: Workspace) -> Path:
    """Write claims.csv and the site, and return the front page's path."""
    reports, parts = workspace.reports, Parts.read(workspace)
    if not parts.present:
        raise UnseenError(f"{reports} has no results yet. Run `dvc repro`.")
    claims, origins, notebooks = parts.claims(), Origins(workspace), stage_notebooks(workspace)
    write_table(reports / "claims.csv", claims, next(iter(parts.present.values())).profile)
    metrics.write_claims(workspace, claims)
    stale = {part: found for part in parts.present if (found := origins.stale_in(part))}
    links = {
        stage: "-".join(path.relative_to(workspace.root / "notebooks").with_suffix(".html").parts)
        for stage, path in notebooks.items()
    }
    with atomic(reports / "site") as site:
        for folder in ("figures", "tables"):
            (site / folder).mkdir(parents=True)
            if (reports / folder).exists():
                shutil.copytree(
                    reports / folder, site / folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True
                )
        shutil.copyfile(reports / "claims.csv", site / "tables" / "claims.csv")
        pages = Environment(loader=PackageLoader("unseen.report"), autoescape=True, undefined=StrictUndefined)
        pages.filters.update(short_name=short_name, estimate=estimate, code=_with_code)
        pages.globals.update(params=workspace.params, titles=TITLES, stale=stale, missing=parts.missing, links=links)
        pages.globals.update(results=parts.headline, study=parts.minihack, pixels=parts.procgen, text=parts.twc)
        pages.globals.update(stories=parts.jericho, warning=SMOKE_WARNING * parts.is_smoke, stages=STAGES)
        pages.globals.update(claims=_shown(claims, links, stale), has=lambda name: (site / name).exists())
        pages.globals["changes"] = _changes
        downloads = Downloads(site)
        pages.globals["download"] = downloads.links

        def write(name: str, template: str = "", **values: Any) -> None:
            downloads.page = Path(name).stem
            write_text(site / name, pages.get_template(template or name).render(values, page=downloads.page))

        headings = {}
        for stage, source in notebooks.items():
            ran = executed_path(workspace, source)
            headings[stage], body = render_notebook(source, ran)
            state = {"ran": ran.exists(), "changed": origins.stale.get(stage)}
            write(links[stage], "notebook.html", title=headings[stage], body=body, stage=stage, **state)
        for part, needs in _NEEDS.items():
            write(f"{part}.html", "not_run.html" if part in parts.missing else "", **needs)
        write("counterparts.html", counterparts=COUNTERPARTS)
        write("departures.html")
        times, total = speed.stages(workspace)
        write("speed.html", benchmarks=speed.benchmarks(workspace), times=times, total=total)
        tables = sorted(path.name for path in (site / "tables").iterdir())
        write("provenance.html", origins=origins, headings=headings, tables=tables)
        write("index.html", factors=factors.factors(parts), tabulate=factors.table)
    return reports / "site" / "index.html"


def _changes(before: Any, after: Any) -> dict[str, Any]:
    """The settings of `after` that differ, as params.yaml would have them."""
    changed = {key: value for key, value in asdict(after).items() if value != getattr(before, key)}
    return {key: json.dumps(value).strip('"') for key, value in changed.items()}


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _shown(claims: pd.DataFrame, links: dict[str, str], stale: dict[str, Any]) -> pd.DataFrame:
    """With each one's interval as text, its notebook's page, and whether it rests on stale results."""
    outdated = {name for part in stale for name in STAGES[part]} | ({"B1", "B4"} if "jericho" in stale else set())
    return (
        claims.assign(
            ours=[
                "" if pd.isna(row[0]) else str(Estimate(*row))
                for row in claims[["ours", "low", "high"]].to_numpy(float)
            ],
            notebook=[links.get(JUDGED_IN[name], "") for name in claims["id"]],
            stale=claims["id"].isin(outdated) & (claims["verdict"] != "not run"),
        )
        .astype(object)
        .fillna("")
    )
