"""Which rule a task's id stands for.

Rules come in families. The members of a family have the very same levels, and differ in the right thing to do there.
"""

import functools
import itertools
import re
from dataclasses import dataclass, replace
from typing import Self

from nle import nethack

from unseen.config.seeds import generator
from unseen.envs.tasks import RULES
from unseen.errors import UnseenError
from unseen.extras.rules.kinds import RULE_KINDS

LAYOUTS = ("room", "hall")  # Training has only the first.
DOORS = ("west", "north", "east")

# The orders in which a family's members take its things.
_ORDERS = {
    "controls": ((0, 1), (1, 0)),
    "goal": ((0, 1, 2), (1, 2, 0), (2, 0, 1)),
    "hazard": ((0, 1), (1, 0)),
    "cue": ((0, 1, 2), (1, 2, 0), (2, 0, 1)),
}
_TERRAINS = {
    "train": ("corridor", "sink", "grave"),
    "validation": ("altar", "air"),
    "test": ("fountain", "throne", "ice"),
}
# Where each is among NetHack's map symbols.
_SYMBOLS = {"corridor": 22, "altar": 27, "grave": 28, "throne": 29, "sink": 30, "fountain": 31, "ice": 33, "air": 39}
_MOST_FAMILIES = 1000
_ID = re.compile(rf"{RULES}({'|'.join(RULE_KINDS)})-({'|'.join(_TERRAINS)})-(0|[1-9][0-9]{{0,8}})(?:-(hall))?")


@dataclass(frozen=True)
class Rule:
    kind: str
    split: str
    number: int
    layout: str = LAYOUTS[0]

    @classmethod
    def of(cls, task: str) -> Self:
        if not (parts := _ID.fullmatch(task)):
            raise UnseenError(
                f"unknown task '{task}'. A rule's id is like rules-goal-test-0: a kind ({', '.join(RULE_KINDS)}), "
                f"a split ({', '.join(_TERRAINS)}) and a number, and then -hall for the other layout."
            )
        rule = cls(parts[1], parts[2], int(parts[3]), parts[4] or LAYOUTS[0])
        if rule.number >= (count := rule_count(rule.kind, rule.split)):
            raise UnseenError(f"unknown task '{task}'. The {rule.split} rules of {rule.kind} are 0 to {count - 1}.")
        return rule

    @property
    def task(self) -> str:
        return f"{RULES}{self.kind}-{self.split}-{self.number}" + f"-{self.layout}" * (self.layout != LAYOUTS[0])

    @property
    def family(self) -> tuple:
        """What the members share: objects, terrains or signs; for `controls`, their permutations."""
        return _families(self.kind, self.split)[self.number // len(_ORDERS[self.kind])]

    @property
    def secret(self) -> tuple:
        """`controls`: each action's move. `goal` and `hazard`: the family, with the goal or the hazard first.
        `cue`: the sign of each of DOORS.
        """
        orders = _ORDERS[self.kind]
        ordered = tuple(self.family[index] for index in orders[self.number % len(orders)])
        return ordered[0] if self.kind == "controls" else ordered

    @property
    def sibling(self) -> Self:
        """The next member of the family. Whatever is right under one is wrong under the other."""
        size = len(_ORDERS[self.kind])
        return replace(self, number=self.number - self.number % size + (self.number + 1) % size)


def rule_count(kind: str, split: str) -> int:
    return len(_families(kind, split)) * len(_ORDERS[kind])


def glyph_of(name: str) -> int:
    return nethack.GLYPH_CMAP_OFF + _SYMBOLS[name] if name in _SYMBOLS else nethack.GLYPH_OBJ_OFF + objects()[name]


@functools.cache
def objects() -> dict[str, int]:
    """The weapons, tools and food that look the same in every game, with NetHack's number for each."""
    classes = (nethack.WEAPON_CLASS, nethack.TOOL_CLASS, nethack.FOOD_CLASS)
    kinds = (nethack.objclass(index) for index in range(nethack.NUM_OBJECTS))
    names = {nethack.OBJ_NAME(kind): index for index, kind in enumerate(kinds) if ord(kind.oc_class) in classes}
    odd = re.compile("corpse|crysknife|glob of|Candelabrum|Bell of")  # These change on the floor, or are unique.
    return {name: index for name, index in names.items() if name and not odd.search(name)}


@functools.cache
def _families(kind: str, split: str) -> list[tuple]:
    """No permutation, object or terrain is in two splits."""
    rng, third = generator("rules", kind, split), list(_TERRAINS).index(split)
    if kind == "hazard":
        return list(itertools.combinations(_TERRAINS[split], 2))
    if kind == "controls":
        # A family is a permutation and its mirror image, which turns every move round.
        back = (2, 3, 0, 1, 6, 7, 4, 5)
        firsts = [each for each in itertools.permutations(range(8)) if each[0] < back[each[0]]]
        chosen = generator("permutations").permutation(len(firsts))[third::3][:_MOST_FAMILIES]
        return [(firsts[index], tuple(back[move] for move in firsts[index])) for index in chosen]
    shuffled = generator("objects").permutation(sorted(objects())).tolist()
    triples = list(itertools.combinations(shuffled[third::3], 3))
    return [triples[index] for index in rng.permutation(len(triples))[:_MOST_FAMILIES]]
