"""A claim as a notebook has judged it, and the tables that gather all claims and all their parts."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from unseen.analysis.stats import Estimate, Kind, combine

COLUMNS = ["id", "claim", "paper", "ours", "low", "high", "verdict", "model", "scale", "reason"]
COLUMNS += ["part", "part_verdict", "unit", "margin", "profile"]
PART_COLUMNS = [
    "id",
    "claim",
    "part",
    "verdict",
    "first",
    "first_mean",
    "second",
    "second_mean",
    "effect",
    "low",
    "high",
]
PART_COLUMNS += ["margin", "unit", "kind", "model", "theirs", "reason", "details", "scale", "profile"]


@dataclass(frozen=True)
class Claim:
    id: str
    statement: str  # Of a claim that several notebooks judge, one gives it, and the others leave it empty.
    verdict: str
    reason: str = ""
    effect: Estimate | None = None
    paper: str = ""  # Where the paper makes it.
    model: str = ""
    scale: str = ""
    part: str = ""  # Of a claim about several games or encoders.
    profile: str = ""
    margin: float = 0.0
    kind: Kind = "effect"
    unit: str = ""  # What the effect and the margin are measured in, and on which game.
    figure: str = ""  # The names of the figure and the result tables that are its evidence.
    tables: tuple[str, ...] = ()
    sides: tuple[tuple[str, float], ...] = ()  # The names and means of the two things whose difference is the effect.
    theirs: str = ""  # A sentence with the paper's numbers, beside ours in the same unit.
    details: str = ""  # Further comparisons, which the verdict does not rest on.

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """From an executed notebook, whose JSON has null for the bounds of a single seed."""
        effect = record["effect"] and Estimate(*(math.nan if each is None else each for each in record["effect"]))
        sides = tuple((name, mean) for name, mean in record.get("sides", ()))
        return replace(cls(**record), effect=effect, tables=tuple(record.get("tables", ())), sides=sides)

    def in_markdown(self) -> str:
        part, model = f" ({self.part})" * bool(self.part), f" with `{self.model}`" * bool(self.model)
        stated, scale = f"*{self.statement}.*" * bool(self.statement), f"Scale: {self.scale}." * bool(self.scale)
        judged = f"Claim {self.id}{part} is **{self.verdict}**{model}."
        said = (stated, judged, self.measured(), self.theirs, self.reason, self.details, scale)
        return " ".join(filter(None, map(str.strip, said)))

    def compared(self) -> str:
        """Both sides, as in "transformer 0.927 against BC-0 0.285"."""
        return " against ".join(f"{name} {f'{mean:z.3f}'.replace('-', '−')}" for name, mean in self.sides)

    def measured(self) -> str:
        """A sentence with both sides, the effect, its unit and its margin."""
        if not self.effect:
            return ""
        margin = f", and the margin is {self.margin:g}" * bool(self.margin)
        if self.sides:
            return f"In {self.unit or 'the mean'}: {self.compared()}. The difference is {self.effect}{margin}."
        return f"The effect{f', in {self.unit},' * bool(self.unit)} is {self.effect}{margin}."


def gather(claims: Iterable[Claim]) -> pd.DataFrame:
    """A row for each claim. With several parts, its numbers are those of the first that ran, which `part` names."""
    return pd.DataFrame(map(_row, _by_claim(claims)), columns=COLUMNS)


def gather_parts(claims: Iterable[Claim]) -> pd.DataFrame:
    """A row for each part of each claim, with its own verdict and numbers."""
    rows = []
    for parts in _by_claim(claims):
        for part in parts:
            row = vars(part) | {"claim": _stating(parts).statement, "effect": None, "margin": None}
            for side, (name, mean) in zip(("first", "second"), part.sides, strict=False):
                row |= {side: name, f"{side}_mean": mean}
            if found := part.effect:
                row |= {"effect": found.mean, "low": found.low, "high": found.high, "margin": part.margin}
            rows.append(row)
    return pd.DataFrame(rows, columns=PART_COLUMNS)


def _by_claim(claims: Iterable[Claim]) -> list[list[Claim]]:
    by_id: dict[str, list[Claim]] = {}
    for claim in claims:
        by_id.setdefault(claim.id, []).append(claim)
    return [by_id[name] for name in sorted(by_id, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))]


def _stating(parts: list[Claim]) -> Claim:
    return next((each for each in parts if each.statement), parts[0])


def _row(parts: list[Claim]) -> dict[str, Any]:
    ran = [each for each in parts if each.verdict != "not run"]
    first, stated = (ran or parts)[0], _stating(parts)
    row: dict[str, Any] = {"id": first.id, "claim": stated.statement, "paper": stated.paper, "profile": first.profile}
    row |= {"verdict": combine(each.verdict for each in parts), "reason": _reason(parts)}
    row |= {
        name: " / ".join(dict.fromkeys(filter(None, (getattr(e, name) for e in ran)))) for name in ("model", "scale")
    }
    if first.effect:
        row |= {"ours": first.effect.mean, "low": first.effect.low, "high": first.effect.high}
        row |= {"part": first.part, "part_verdict": first.verdict, "unit": first.unit, "margin": first.margin}
    return row


def _reason(parts: list[Claim]) -> str:
    if len(parts) == 1 or all(each.verdict == "not run" for each in parts):
        return " ".join(dict.fromkeys(each.reason for each in parts))
    counts = Counter(each.verdict for each in parts).most_common()
    listed = ", ".join(f"{count} {'is' if count == 1 else 'are'} {verdict}" for verdict, count in counts)
    return f"Of its {len(parts)} parts, {listed}. claim_parts.csv has the numbers and the reason of each."
