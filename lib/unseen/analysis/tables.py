"""Result tables: tidy CSV files, each row marked with its profile and the format's version."""

import codecs
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from unseen.errors import UnseenError, suggest
from unseen.files import MissingError, write_text
from unseen.pipeline.workspace import require_root

VERSION = 1
_NAMES = ("agent", "encoder", "task", "game", "key")  # So that "null", "true" and "905" stay text.
_FORMULA = re.compile(r"'*(\s*[=+@-]|[\t\r])")  # With apostrophes of its own too, so that ours can be told from them.


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Every float is written in full, so that it reads back the same."""
    write_text(path, _with_texts(table, _inert).to_csv(index=False, lineterminator="\n"))


def require_ours(path: Path, columns: Sequence[str]) -> None:
    """A command's `--out` may replace only an empty file, or a table that the same command wrote."""
    header = ",".join(columns).encode()
    if path.is_file():
        with path.open("rb") as file:
            first = file.readline(2 * len(header))
        if not first or first.removeprefix(codecs.BOM_UTF8).rstrip() == header:
            return
    if path.exists():
        raise UnseenError(f"{path} exists, and this command did not write it. It was left as it is: choose another.")


def write_table(path: Path, table: pd.DataFrame, profile: str) -> None:
    """A row that has a profile keeps it."""
    profiles = table["profile"].fillna(profile) if "profile" in table else profile
    marked = table.drop(columns="profile", errors="ignore").assign(profile=profiles, format_version=VERSION)
    write_csv(path, marked)


def read_table(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(_NAMES, "str"))
    except FileNotFoundError:
        raise MissingError(f"{path} does not exist yet. Run `dvc repro`.", path) from None
    except ValueError as error:
        raise UnseenError(f"{path} is damaged ({error}). Run `dvc repro`.") from None
    if "format_version" not in table or set(table["format_version"]) != {VERSION}:
        raise UnseenError(
            f"{path} is not a whole result table of format version {VERSION}. Run `dvc repro`, or upgrade unseen."
        )
    return _with_texts(table.drop(columns="format_version"), _original)


def load_table(name: str) -> pd.DataFrame:
    """A result table of the workspace around the current folder, such as "headline", "twc" or "claims"."""
    reports = require_root() / "reports"
    stored = {path.stem: path for path in (*sorted(reports.glob("tables/*.csv")), *reports.glob("claim*.csv"))}
    if name not in stored:
        raise UnseenError(f"{reports} has no table '{name}'. {suggest(name, stored) if stored else 'Run `dvc repro`.'}")
    return read_table(stored[name])


def as_csv(table: pd.DataFrame, index: bool = False) -> str:
    """Any table, with one row of headings."""
    return _flat(table, index).map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _original(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _with_texts(table: pd.DataFrame, change: Callable[[object], object]) -> pd.DataFrame:
    texts = table.select_dtypes(["object", "string"])
    return table.assign(**{str(name): cells.map(change).astype(cells.dtype) for name, cells in texts.items()})


def _flat(rows: pd.DataFrame, index: bool) -> pd.DataFrame:
    names = [", ".join(filter(None, map(str, each))) if isinstance(each, tuple) else str(each) for each in rows.columns]
    flat = rows.set_axis(names, axis=1).reset_index(drop=True)
    if not index:
        return flat
    labels = rows.index.to_frame(index=False).set_axis([name or "" for name in rows.index.names], axis=1)
    return pd.concat([labels, flat], axis=1)
