"""Which rule a task's id stands for."""

import contextlib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from ruamel.yaml import YAML

from unseen.config.custom import blame, digest, find_root, is_agent, load_class
from unseen.config.seeds import SPLITS
from unseen.envs.tasks import RULES
from unseen.errors import UnseenError
from unseen.extras.rules import kinds, layouts
from unseen.extras.rules.names import LAYOUTS, NAME, RULE_KINDS, name_of
from unseen.in_context.minihack.states import MOVES

_ID = re.compile(rf"{RULES}({NAME})-({'|'.join(SPLITS)})-(0|[1-9][0-9]{{0,8}})(?:-(?!room$)({NAME}))?")


@dataclass(frozen=True)
class Rule:
    kind: str  # This and the layout are each one of ours, or a user's FILE.py:CLASS.
    split: str
    number: int
    layout: str = LAYOUTS[0]

    @classmethod
    def of(cls, task: str, sources: Sequence[str] = ()) -> Self:
        """A user's kind or layout is among the `sources`, or else in the workspace's params.yaml."""
        parts, known = _ID.fullmatch(task), {name: name for name in (*RULE_KINDS, *LAYOUTS)}
        kind, split, number, layout = parts.groups(LAYOUTS[0]) if parts else ("",) * 4
        if kind not in known or layout not in known:
            known |= {name_of(source): source for source in sources or _listed_sources()}
        if known.get(kind, LAYOUTS[0]) in LAYOUTS or known.get(layout, RULE_KINDS[0]) in RULE_KINDS:
            raise UnseenError(
                f"unknown task '{task}'. A rule's id is like rules-goal-test-0: a kind ({', '.join(RULE_KINDS)}), "
                f"a split ({', '.join(SPLITS)}), a number, and perhaps a layout ({', '.join(LAYOUTS[1:])}). "
                "A kind or layout of your own must be listed under `rules` in params.yaml."
            )
        rule = cls(known[kind], split, int(number), known[layout])
        if rule.number >= (count := rule_count(rule.kind, rule.split)):
            raise UnseenError(f"unknown task '{task}'. The {rule.split} rules of {kind} are 0 to {count - 1}.")
        return rule

    @property
    def task(self) -> str:
        layout = f"-{name_of(self.layout)}" * (self.layout != LAYOUTS[0])
        return f"{RULES}{name_of(self.kind)}-{self.split}-{self.number}{layout}"

    @functools.cached_property
    def form(self) -> kinds.Kind:
        return _kind(self.kind, digest(self.kind))

    @functools.cached_property
    def rooms(self) -> layouts.Layout:
        return layouts.OURS.get(self.layout) or _users(self.layout, layouts.Layout, "plan")

    @functools.cached_property
    def family(self) -> tuple:
        """What the members share: objects, terrains or signs; for `controls`, their permutations."""
        families = _families(self.kind, digest(self.kind), self.split)
        return families[self.number // len(families[0])]

    @property
    def secret(self) -> tuple:
        """The family, turned so that this member's own thing is first."""
        place = self.number % len(self.family)
        return self.family[place:] + self.family[:place]

    @functools.cached_property
    def members(self) -> list[Self]:
        first = self.number - self.number % len(self.family)
        return [replace(self, number=first + place) for place in range(len(self.family))]

    @property
    def sibling(self) -> Self:
        """The next member of the family. Whatever is right under one is wrong under the other."""
        return self.members[(self.number + 1) % len(self.family)]

    @functools.cached_property
    def moves(self) -> list[int]:
        with blamed(self.kind):
            if sorted(moves := list(self.form.moves(self.secret))) != list(range(len(MOVES))):
                raise UnseenError(f"`moves` should give each of 0 to {len(MOVES) - 1} once.")
        return moves

    @property
    def statement(self) -> str:
        with blamed(self.kind):
            return self.form.statement(self.secret)

    def endings(self, glyphs: np.ndarray) -> kinds.Endings:
        """The cells of a map in which an episode is won, and those in which it is lost."""
        with blamed(self.kind):
            won, lost = ([(x, y) for x, y in cells] for cells in self.form.endings(self.secret, glyphs))
        return won, lost


def rule_count(kind: str, split: str) -> int:
    families = _families(kind, digest(kind), split)
    return len(families) * len(families[0])


def blamed(source: str) -> contextlib.AbstractContextManager[None]:
    return blame(source) if is_agent(source) else contextlib.nullcontext()


@functools.cache
def _kind(source: str, content: str) -> kinds.Kind:
    return kinds.OURS.get(source) or _users(source, kinds.Kind, "endings")


@functools.cache
def _families(source: str, content: str, split: str) -> list[tuple]:
    form = _kind(source, content)
    with blamed(source):
        found = {each: list(map(tuple, form.families(each))) for each in (SPLITS if content else [split])}
        if len(sizes := set(map(len, found[split]))) != 1 or min(sizes) < 2:
            raise UnseenError(f"`families` should give tuples of one length, at least 2, for the split '{split}'.")
        others = {frozenset(family) for each, families in found.items() if each != split for family in families}
        if shared := [family for family in found[split] if frozenset(family) in others]:
            raise UnseenError(f"the family {shared[0]} is in two splits, so it would not be held out.")
    return found[split]


def _users(source: str, base: type, method: str) -> Any:
    if not issubclass(defined := load_class(source, method), base):
        raise UnseenError(f"{source} should be a subclass of {base.__module__}.{base.__name__}.")
    with blame(source):
        return defined()


def _listed_sources() -> list[str]:
    """An id may come from a stored file, so it can choose only among the classes that params.yaml names."""
    if (root := find_root()) is None:
        return []
    rules = YAML(typ="safe").load(root / "params.yaml").get("rules", {})
    listed = [*rules.get("kinds", ()), rules.get("data", {}).get("layout", "")]
    return list(filter(is_agent, [*listed, *rules.get("evaluation", {}).get("layouts", ())]))
