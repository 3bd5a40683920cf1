"""What belongs together across the pages: each claim's parts, their figures and their data."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from unseen.analysis.claims import Claim, gather, gather_parts
from unseen.report.notebooks import Page


class Part(NamedTuple):
    claim: Claim
    page: Page


class Evidence:
    def __init__(self, pages: list[Page], stored: Collection[str]) -> None:
        """`stored` are the names of the result tables that exist."""
        self.stored = sorted(stored)
        judged = [Part(claim, page) for page in pages for claim in page.claims()]
        self.claims = gather(part.claim for part in judged)
        self.effects = gather_parts(part.claim for part in judged)
        self.parts = {
            name: [Part(replace(claim, statement=statement), page) for claim, page in judged if claim.id == name]
            for name, statement in zip(self.claims["id"], self.claims["claim"], strict=True)
        }
        self._tables = {page: page.tables() for page in pages}

    def on(self, page: Page) -> list[Claim]:
        return [part.claim for parts in self.parts.values() for part in parts if part.page is page]

    def shown_by(self, figure: str) -> list[str]:
        return [name for name, parts in self.parts.items() if any(part.claim.figure == figure for part in parts)]

    def data(self, page: Page, named: Collection[str] | None = None) -> list[str]:
        """The stored tables among those named, or else among the page's."""
        return [name for name in (self._tables[page] if named is None else named) if name in self.stored]

    def uses(self, table: str) -> dict[str, list[Any]]:
        """The claims, figures and pages that rest on a table."""
        pages = [page for page, tables in self._tables.items() if table in tables]
        figures = [
            (facts["figure"], page)
            for page in pages
            for facts in page.recorded("figure")
            if facts["drawn"] and table in self.data(page, facts.get("tables"))
        ]
        claims = [name for name, parts in self.parts.items() if any(table in part.claim.tables for part in parts)]
        return {"claims": claims, "figures": figures, "pages": pages}

    def axis(self) -> "Axis":
        ends = [
            value / claim.margin
            for parts in self.parts.values()
            for claim, _ in parts
            if claim.effect and claim.margin
            for value in (claim.effect.low, claim.effect.mean, claim.effect.high)
            if math.isfinite(value)
        ]
        return Axis(max(min([-2, *ends]), -Axis.FURTHEST), min(max([2, *ends]), Axis.FURTHEST))


class Axis:
    """That of the picture of all effects. It counts margins, so that effects in different units can share it."""

    FURTHEST = 12  # One very wide interval must not squeeze the others. It runs to the edge.

    def __init__(self, low: float, high: float) -> None:
        self._low, self._high = low - 0.6, high + 0.6
        self.ticks = [tick for tick in (-10, -5, -1, 0, 1, 5, 10) if low <= tick <= high]

    def at(self, margins: float) -> str:
        share = (margins - self._low) / (self._high - self._low)
        return f"{min(max(share, 0), 1):.2%}"
