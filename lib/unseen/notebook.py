"""What a notebook works through: its checked parameters, the tables that it reads, and the results that it shows.

A DVC stage writes the study's results. Any other run, in JupyterLab or through papermill, writes under scratch/.
"""

import base64
import contextlib
import functools
import html
import math
import os
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
from IPython.display import display
from matplotlib import pyplot
from matplotlib.figure import Figure
from ruamel.yaml import YAML, YAMLError

from unseen.analysis import stats, theme
from unseen.analysis.claims import Claim
from unseen.analysis.player import player_html
from unseen.analysis.tables import as_csv, read_table, write_table
from unseen.config.loading import replace_settings
from unseen.errors import UnseenError, suggest
from unseen.files import MissingError
from unseen.pipeline.parameters import INJECTED, KEY, declared, look_up
from unseen.pipeline.scratch import mirror
from unseen.pipeline.workspace import MODE, Workspace, protect_larger_profile

Part = tuple[str, str] | None  # A column of a table that several stages fill, and one stage's value in it.


@dataclass(frozen=True)
class Study(Workspace):
    """A workspace as one run of a notebook sees it."""

    name: str = "notebook"
    mode: str = "scratch"  # Or "stage"; or "tables", which redraws the study's results and computes none.
    edited: tuple[str, ...] = ()  # The parameters that differ from params.yaml, and `recompute` if it is set.
    claims: list[Claim] = field(default_factory=list, compare=False)
    _written: set[Path] = field(default_factory=set, compare=False, repr=False)
    _profiles: dict[str, None] = field(default_factory=dict, compare=False, repr=False)  # Of the tables loaded.
    _tables: dict[str, None] = field(default_factory=dict, compare=False, repr=False)  # Those loaded or saved.
    _reusable: list[pd.DataFrame] = field(default_factory=list, compare=False, repr=False)  # See `committed_rows`.
    _figures: dict[str, dict[str, Any]] = field(default_factory=dict, compare=False, repr=False)  # Their facts.

    @classmethod
    def open(cls, name: str = "notebook", namespace: dict[str, Any] | None = None) -> Self:
        """Check the parameters among a notebook's `globals()`, and lay them over params.yaml.

        `name` is that of the notebook's scratch folder.
        """
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise UnseenError(f"'{name}' should be a plain name for a folder, such as burstiness.")
        workspace, namespace = Workspace.open(), namespace or {}
        root, stored, keys = workspace.root, workspace.params, _parameters(namespace)
        params = replace_settings(stored, **{key: namespace[each] for each, key in keys.items()})
        edited = [each for each, key in keys.items() if look_up(stored, key) != look_up(params, key)]
        theme.use_theme()
        mode = os.environ.get(MODE, "scratch")
        return cls(root, params, name, mode, (*edited, *["recompute"] * bool(namespace.get("recompute"))))

    @property
    def _home(self) -> Path:
        return self.root / "scratch" / self.name if self.mode == "scratch" else self.root

    @functools.cached_property
    def artifacts(self) -> Path:
        """Scratch links to each file of the study that it lacks. No file is changed in place, so those are safe."""
        if self.mode == "scratch":
            mirror(self.root / "artifacts", self._home / "artifacts")
        return self._home / "artifacts"

    @property
    def reports(self) -> Path:
        return self._home / "reports"

    @property
    def profile(self) -> str:
        """That of the tables which this run has loaded."""
        profiles = [*self._profiles, self.params.profile]
        return "smoke" if "smoke" in self._profiles else profiles[0]

    def needs_run(self, *tables: str, cost: str = "", part: Part = None) -> bool:
        """Whether to compute, rather than to show the study's `tables`. It says which, and what computing takes."""
        missing = [name for name in tables if not self.has_table(name, part)]
        if self.mode == "tables" and (missing or not tables):
            raise UnseenError(f"it has no stored results to show{''.join(f', such as {t}.csv' for t in missing[:1])}.")
        if self.mode != "scratch":
            return self.mode == "stage"
        if tables and not missing and not self.edited:
            again = f" That needs {cost.rstrip('.')}." if cost else ""
            print(f"Showing the study's stored results. To compute them, change a parameter or set recompute.{again}")
            return False
        vars(self).pop("artifacts", None)  # A stage may have stored more since this cell last ran.
        if "recompute" not in self.edited:
            self._reusable[:] = [self._read(name, part) for name in tables if name not in missing]
        why = f", because of {', '.join(self.edited)}" if self.edited else ""
        print(f"Computing in {self._home.relative_to(self.root)}{why}.{f' It needs {cost}.' * bool(cost)}", flush=True)
        return True

    def committed_rows(self, key: str) -> pd.DataFrame | None:
        """In a run by hand, they come from the tables that `needs_run` named, unless `recompute` is set."""
        found = (table[table["key"] == key] for table in self._reusable if "key" in table)
        return next((rows for rows in found if len(rows)), None)

    def output(self, name: str) -> Path:
        """Where this run writes a file or folder of reports/, such as "figures/replays"."""
        self._written.add(path := self.reports / name)
        return path

    def input(self, name: str) -> Path:
        """Where to read it: this run's if it wrote one, and else the study's."""
        path = self.reports / name
        return path if self._written & {path, *path.parents} else self.root / "reports" / name

    def save_table(self, name: str, table: pd.DataFrame, part: Part = None) -> None:
        path = self.artifacts / "parts" / name / f"{part[1]}.csv" if part else self.output(f"tables/{name}.csv")
        if self.mode != "scratch":
            new = table["profile"].fillna(self.params.profile) if "profile" in table else [self.params.profile]
            protect_larger_profile(new, self._stored(name).get("profile", []), f"reports/tables/{name}.csv")
        self._written.add(path)
        self._tables[name] = None
        write_table(path, table, self.params.profile)

    def fall_back(self, reason: str, table: str, real_rows: str) -> None:
        """A stage stops instead, if it would replace such rows. Otherwise it is tried again at the next `dvc repro`."""
        if self.mode == "stage" and not (stored := self._stored(table)).empty and len(stored.query(real_rows)):
            raise UnseenError(
                f"{reason} The stage stops, since {table}.csv holds real results that it would replace. "
                "`dvc repro --keep-going` runs the other parts."
            )
        _display({}, reason, provisional=True)

    def _stored(self, name: str) -> pd.DataFrame:
        """The study's table. One that is missing or damaged holds nothing to protect."""
        try:
            return read_table(self.root / "reports" / "tables" / f"{name}.csv")
        except UnseenError:
            return pd.DataFrame()

    def load_table(self, name: str, part: Part = None) -> pd.DataFrame:
        """What this run saved under that name, and else the study's table."""
        table = self._read(name, part)
        self._tables[name] = None
        self._profiles.update(dict.fromkeys(table["profile"].unique()))
        return table

    def has_table(self, name: str, part: Part = None) -> bool:
        try:
            return not self._read(name, part).empty
        except MissingError:
            return False

    def load_parts(self, name: str) -> dict[str, pd.DataFrame]:
        """Each stored part of a table that several stages fill."""
        return {path.stem: read_table(path) for path in sorted((self.artifacts / "parts" / name).glob("*.csv"))}

    def _read(self, name: str, part: Part) -> pd.DataFrame:
        if part:
            own, stored = (home / "artifacts" / "parts" / name / f"{part[1]}.csv" for home in (self._home, self.root))
            if own in self._written or stored.exists():
                return read_table(own if own in self._written else stored)
        table = read_table(self.input(f"tables/{name}.csv"))
        return table[table[part[0]] == part[1]].reset_index(drop=True) if part else table

    def figure(self, name: str, drawn: Any, caption: str, paper: str = "", tables: Iterable[str] = ()) -> None:
        """Save a Matplotlib figure or a seaborn grid, and show it. `paper` names the paper's figure that it repeats.

        After a colon, `paper` says what that figure shows. With None, `caption` says why there is no figure. The report
        links it to `tables`, or else to all that this run has loaded or saved so far.
        """
        figure = Figure(figsize=(9, 0.8)) if drawn is None else drawn.figure
        if drawn is None:
            figure.text(0, 0.5, textwrap.fill(caption, 110), parse_math=False)
        elif self.profile == "smoke":
            figure.text(0.5, 1.01, theme.SMOKE_WARNING, ha="center", va="bottom", fontweight="bold")
        # A redrawing that lacks what a figure needs leaves the stored figure alone.
        if drawn is not None or self.mode != "tables" or not self.input(f"figures/{name}.png").exists():
            for suffix in ("png", "svg"):
                theme.save_figure(figure, self.output(f"figures/{name}.{suffix}"))
        pyplot.close(figure)
        facts: dict[str, Any] = {"figure": name, "paper": paper, "caption": caption, "drawn": drawn is not None}
        self._figures[name] = facts = facts | {"tables": list(tables or self._tables)}
        if drawn is None:
            _display({"text/html": f'<p id="{html.escape(name)}">{_prose(caption)}</p>'}, caption, **facts)
        else:
            self._image(name, caption, facts)

    def stored_figure(self, name: str, caption: str) -> None:
        """Show a figure as it was last saved, for a run that lacks what it takes to draw it."""
        if self.input(f"figures/{name}.png").exists():
            facts = {"figure": name, "paper": "", "caption": caption, "drawn": True, "tables": list(self._tables)}
            self._image(name, caption, facts)
        else:
            self.say(f"{caption} This figure is not drawn yet.")

    def animation(self, name: str, caption: str) -> None:
        """Show a GIF of reports/figures, with its legend, a pause and a step control."""
        if (path := self.input(f"figures/{name}")).exists():
            _display({"text/html": player_html(path, name, caption, _prose(caption))}, caption, file=name)
        else:
            self.say(f"{caption} This animation is not drawn yet.")

    def _image(self, name: str, text: str, facts: dict[str, Any]) -> None:
        data = base64.b64encode(self.input(f"figures/{name}.png").read_bytes()).decode()
        image = f'<img src="data:image/png;base64,{data}" alt="{html.escape(text)}">'
        shown = f'<figure id="{html.escape(name)}">{image}<figcaption>{_prose(text)}</figcaption></figure>'
        _display({"text/html": shown}, text, file=f"{name}.png", **facts)

    def show(self, table: pd.DataFrame, name: str, caption: str = "", index: bool = True) -> None:
        """Show a table, which the report offers as NAME.csv and NAME.tex."""
        named = table  # A row has one name, which stays in view while a wide table scrolls.
        if index and table.index.nlevels > 1:
            named = table.set_axis([", ".join(filter(None, map(str, names))) for names in table.index])
        shown = named.to_html(border=0, index=index, na_rep="") + f"<p>{_prose(caption)}</p>" * bool(caption)
        _display({"text/html": shown}, caption or name, table=name, csv=as_csv(table, index))

    def say(self, markdown: str) -> None:
        """Show computed prose. HTML in it stays text."""
        _display({"text/markdown": markdown.replace("<", "&lt;")}, markdown)

    def judge(
        self,
        id: str,
        statement: str,
        effect: Iterable[float] | None,
        margin: float = 0.0,
        *,
        paper: str = "",
        model: str = "",
        reason: str = "",
        kind: stats.Kind = "effect",
        decidable: bool = True,
        part: str = "",
        scale: str = "",
        verdict: str = "",
        unit: str = "",
        figure: str = "",
        tables: Iterable[str] = (),
        sides: Mapping[str, Any] | None = None,
        theirs: str = "",
        details: str = "",
    ) -> Claim:
        """State a claim, judge it by `stats.verdict`, and record it for the report.

        `effect` has a value for each seed, signed so that the paper predicts a positive one. A seed with a missing
        value does not count, and with no value at all the claim is "not run". `verdict` is for a claim that no
        interval can judge. The smoke profile decides nothing. If another notebook states the claim, `statement` is "".

        `unit` is that of the effect, with its game. The report links the claim to `figure`, by default the first that
        repeats one of the paper's, and to `tables`, by default that figure's.

        `sides` names the two things whose difference is the effect, each with its values by seed, or a number. `reason`
        is a sentence or two. `theirs` gives the paper's numbers, and `details` any further comparisons.
        """
        if verdict and verdict not in stats.VERDICTS:
            raise UnseenError(f"unknown verdict '{verdict}'. {suggest(verdict, stats.VERDICTS)}")
        values = [] if effect is None else [float(each) for each in effect if not math.isnan(each)]
        found = stats.estimate(values) if values else None
        too_wide = not verdict and decidable and len(values) > 1
        verdict = verdict or (stats.verdict(found, margin, kind, decidable) if found else "not run")
        if too_wide and verdict == "inconclusive":
            needed = stats.seeds_needed(values, margin, kind)
            count = f"about {needed}" if needed else "over 1,000"
            reason = f"{reason.strip()} With this mean and spread, it would take {count} seeds to decide.".strip()
        if verdict != "not run":
            scale = scale or f"{self.profile} profile" + f", {len(values)} seed{'s' * (len(values) > 1)}" * bool(values)
            if self.profile == "smoke":
                verdict, reason = "inconclusive", f"{reason} The smoke profile decides nothing.".strip()
        figure = figure or min(self._figures, key=lambda name: not self._figures[name]["paper"], default="")
        data = tuple(tables or self._figures.get(figure, {}).get("tables", self._tables))
        about = (paper, model, scale, part, self.profile, float(margin), kind, unit, figure, data)
        means = _means(sides or {}, effect) if found else ()
        claim = Claim(id, statement, verdict, reason.strip(), found, *about, means, theirs, details.strip())
        self.claims.append(claim)
        text = claim.in_markdown()
        record = asdict(claim) | {"effect": found and [None if math.isnan(x) else x for x in asdict(found).values()]}
        _display({"text/markdown": text.replace("<", "&lt;")}, text, claim=record)
        return claim


def _means(sides: Mapping[str, Any], effect: Any) -> tuple[tuple[str, float], ...]:
    """Each side's mean over the seeds that count in the effect."""
    if sides and len(sides) != 2:
        raise UnseenError(f"sides should name the two things that are compared, and has {len(sides)}.")
    seeds = pd.Series(effect).dropna().index
    chosen = {name: side[seeds] if isinstance(side, pd.Series) else pd.Series(side) for name, side in sides.items()}
    return tuple((name, float(values.mean())) for name, values in chosen.items())


def _parameters(namespace: dict[str, Any]) -> dict[str, str]:
    """The key in params.yaml of each parameter that has one, from the cells that have run."""
    cells: list[str] = namespace.get("In", [])
    for number, cell in enumerate(cells):
        if cell.startswith(INJECTED) and not KEY.search(cell):
            _check_injected(namespace, cells[number - 1], cell)
    latest = next((cell for cell in reversed(cells) if KEY.search(cell)), "")
    return {name: each.key for name, each in declared(latest).items() if each.key}


def _check_injected(namespace: dict[str, Any], cell: str, injected: str) -> None:
    """papermill only warns of an unknown parameter, and its `-p` passes a list, or `false`, as text."""
    known = declared(cell)
    for name in declared(injected):
        if name not in known:
            raise UnseenError(f"this notebook has no parameter '{name}'. {suggest(name, known) if known else ''}")
        if isinstance(namespace[name], str) and not isinstance(getattr(known[name].node, "value", None), str):
            with contextlib.suppress(YAMLError):
                namespace[name] = YAML(typ="safe", pure=True).load(namespace[name])


def _prose(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))


def _display(data: dict[str, str], text: str, **facts: Any) -> None:
    """The report reads `facts` from the executed notebook."""
    display(data | {"text/plain": text}, metadata={"unseen": facts} if facts else {}, raw=True)
