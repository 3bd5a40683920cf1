"""A table that a page shows, as files to take away: a CSV of numbers, and LaTeX that fits a page."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from unseen.analysis.tables import as_csv
from unseen.files import write_text

_NUMBER = r"[−-]?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?%?"
ESTIMATE = re.compile(rf"({_NUMBER})(?: \[(?:({_NUMBER}), ({_NUMBER})|no interval)\])?")
_LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # At the start of a row, either would be taken for an option of the line break.
    | {"−": "$-$", "×": r"$\times$", "±": r"$\pm$", "→": r"$\to$", "<": "$<$", ">": "$>$", "|": "$|$"}
)
# In characters. A longer cell wraps, in a column of 6 cm. A full page is then scaled to about three quarters.
_LONGEST_CELL, _WRAPPED, _PAGE_WIDTH = 45, 34, 100
_PAGE_LINES = 36


def write_downloads(stem: Path, shown: str) -> None:
    """STEM.csv and STEM.tex, from what `as_csv` made of a table."""
    head, *body = ([re.sub(r"^'(?=\s*[=+@-]|[\t\r])", "", cell) for cell in row] for row in _rows(shown))
    table = pd.DataFrame(body, columns=head, dtype=object)
    write_text(stem.with_suffix(".csv"), as_csv(with_numbers(table)))
    write_text(stem.with_suffix(".tex"), as_latex(table))


def _rows(text: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline="")))


def with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """A column of estimates becomes NAME, "NAME, low" and "NAME, high". Words among numbers go to "NAME, note"."""
    columns = []
    for name, cells in table.items():
        found = [ESTIMATE.fullmatch(cell) for cell in cells]
        notes = ["" if match else cell for cell, match in zip(cells, found, strict=True)]
        has_intervals = any(match and "[" in match[0] for match in found)
        if not has_intervals and not (any(found) and set(notes) <= {"", "not run"}):
            columns.append(cells)
            continue
        for group, ending in enumerate(("", ", low", ", high")[: 3 if has_intervals else 1], 1):
            values = [_number(match[group]) if match and match[group] else "" for match in found]
            columns.append(pd.Series(values, cells.index, object, f"{name}{ending}"))
        columns += [pd.Series(notes, cells.index, object, f"{name}, note")] * any(notes)
    return pd.concat(columns, axis=1) if columns else table


def _number(text: str) -> float:
    plain = text.replace("−", "-").replace(",", "")
    if plain.endswith("%"):
        return round(float(plain[:-1]) / 100, 10)
    return int(plain) if plain.lstrip("-").isdigit() else float(plain)


def as_latex(table: pd.DataFrame) -> str:
    """For the packages booktabs and graphicx. A table too wide or too long for a page becomes several tabulars."""
    cells = table.astype(object).where(table.notna(), "").map(str)
    rows = [list(map(str, cells.columns)), *cells.to_numpy().tolist()]
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    wraps = [length > _LONGEST_CELL for length in longest]
    widths = [3 + (_WRAPPED if wrap else length) for length, wrap in zip(longest, wraps, strict=True)]
    # The first columns, as many as tell the rows apart, are repeated in each tabular.
    keys = next((count for count in (1, 2, 3) if len({tuple(row[:count]) for row in rows}) == len(rows)), 1)
    keys = min(keys, len(widths) - 1)

    def line(row: list[str]) -> str:
        return " & ".join(_escaped(cell) for cell in row) + r" \\"

    tabulars = []
    for span in _spans(widths[keys:], _PAGE_WIDTH - sum(widths[:keys])):
        chosen = [*range(keys), *range(len(widths))[keys:][span]]
        head, *body = ([row[column] for column in chosen] for row in rows)
        shape = "".join("p{6cm}" if wraps[column] else "l" for column in chosen)
        heights = [
            max(math.ceil(len(row[column]) / _WRAPPED) if wraps[column] else 1 for column in chosen) for row in rows[1:]
        ]
        for page in _spans(heights, _PAGE_LINES):
            fitted = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
            lines = [rf"{fitted}{{\begin{{tabular}}{{{shape}}}", r"\toprule", line(head), r"\midrule"]
            tabulars.append("\n".join([*lines, *map(line, body[page]), r"\bottomrule", "\\end{tabular}}\n"]))
    return "\n\\medskip\n".join(tabulars)


def _escaped(cell: str) -> str:
    """A word too long for a wrapped column, such as a path, may break after its punctuation."""
    words = (re.split(r"(?<=[_./])", word) if len(word) > _WRAPPED else [word] for word in cell.split(" "))
    return " ".join(r"\allowbreak{}".join(piece.translate(_LATEX) for piece in word) for word in words)


def _spans(sizes: Sequence[int], room: int) -> Iterator[slice]:
    """Runs of items that each fit the room, or are one item."""
    start = 0
    for end in range(1, len(sizes)):
        if sum(sizes[start : end + 1]) > room:
            yield slice(start, end)
            start = end
    yield slice(start, None)
