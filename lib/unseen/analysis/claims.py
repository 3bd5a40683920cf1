"""A claim as a notebook has judged it, and the table that gathers all claims."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from unseen.analysis.stats import Estimate, Kind, combine

COLUMNS = ["id", "claim", "paper", "ours", "low", "high", "verdict", "model", "scale", "reason"]
COLUMNS += ["part", "unit", "margin", "profile"]


@dataclass(frozen=True)
class Claim:
    id: str
    statement: str  # Of a claim that several notebooks judge, one gives it, and the others leave it empty.
    verdict: str
    reason: str = ""
    effect: Estimate | None = None
    paper: str = ""  # Where the paper makes it, or the paper's numbers.
    model: str = ""
    scale: str = ""
    part: str = ""  # Of a claim about several games or encoders.
    profile: str = ""
    margin: float = 0.0
    kind: Kind = "effect"
    unit: str = ""  # What the effect and the margin are measured in, and on which game.
    figure: str = ""  # The names of the figure and the result tables that are its evidence.
    tables: tuple[str, ...] = ()

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """From an executed notebook, whose JSON has null for the bounds of a single seed."""
        effect = record["effect"] and Estimate(*(math.nan if each is None else each for each in record["effect"]))
        return replace(cls(**record), effect=effect, tables=tuple(record.get("tables", ())))

    def in_markdown(self) -> str:
        part, model = f" ({self.part})" * bool(self.part), f" with `{self.model}`" * bool(self.model)
        stated, scale = f"*{self.statement}.*" * bool(self.statement), f"Scale: {self.scale}." * bool(self.scale)
        judged = f"Claim {self.id}{part} is **{self.verdict}**{model}."
        return " ".join(filter(None, (stated, judged, self.measured(), self.reason.strip(), scale)))

    def measured(self) -> str:
        """A sentence with the effect, its unit and its margin."""
        unit, margin = (
            f", in {self.unit}," * bool(self.unit),
            f", and the margin is {self.margin:g}" * bool(self.margin),
        )
        return f"The effect{unit} is {self.effect}{margin}." if self.effect else ""


def gather(claims: Iterable[Claim]) -> pd.DataFrame:
    """A row for each claim. With several parts, its numbers are those of the first that ran, which `part` names."""
    by_id: dict[str, list[Claim]] = {}
    for claim in claims:
        by_id.setdefault(claim.id, []).append(claim)
    in_order = sorted(by_id, key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(9), name))
    return pd.DataFrame([_row(by_id[name]) for name in in_order], columns=COLUMNS)


def _row(parts: list[Claim]) -> dict[str, Any]:
    ran = [each for each in parts if each.verdict != "not run"]
    first = (ran or parts)[0]
    stated = next((each for each in parts if each.statement), first)
    row: dict[str, Any] = {"id": first.id, "claim": stated.statement, "paper": stated.paper, "profile": first.profile}
    row |= {"verdict": combine(each.verdict for each in parts), "reason": " ".join(map(_reason, parts))}
    row |= {
        name: " / ".join(dict.fromkeys(filter(None, (getattr(e, name) for e in ran)))) for name in ("model", "scale")
    }
    if first.effect:
        row |= {"ours": first.effect.mean, "low": first.effect.low, "high": first.effect.high}
        row |= {"part": first.part, "unit": first.unit, "margin": first.margin}
    return row


def _reason(claim: Claim) -> str:
    if not claim.part:
        return claim.reason
    effect = f", with an effect of {claim.effect}" if claim.effect else ""
    return f"{claim.part}: {claim.verdict}{effect}. {claim.reason}".strip()
