"""Drawing a level of a family of rules. Which member is played makes no difference to it."""

import math

import numpy as np

from unseen.config.seeds import generator
from unseen.errors import UnseenError
from unseen.extras.rules.catalogue import Rule, blamed
from unseen.extras.rules.levels import Level, NoRoomError, require_plan
from unseen.extras.rules.names import name_of
from unseen.extras.rules.things import objects_of
from unseen.extras.rules.ways import Ways

LONGEST_WAY = 7  # Steps, under any member.
_TRIES = 5000


def draw(rule: Rule, number: int) -> Level:
    """It draws again until every member can win, and an agent sees all of the level's things."""
    rng = generator("rule's level", name_of(rule.kind), name_of(rule.layout), str(rule.family), number)
    with blamed(rule.layout):
        needs_detour, clutter = rng.random() < rule.rooms.detours, int(rng.choice(rule.rooms.clutter))
    for _ in range(_TRIES):
        with blamed(rule.layout):
            level = Level(require_plan(rule.rooms.plan(rng)), rng)
        try:
            if _furnished(level, rule, needs_detour):
                _litter(level, rule, clutter)
                return level
        except NoRoomError:
            pass
    raise UnseenError(
        f"{rule.task}: none of {_TRIES:,} levels could be played. Every thing needs a cell that is in view from all of "
        f"the floor, and each rule of a family needs a way to win in 1 to {LONGEST_WAY} steps. "
        "The layout may be too small, or with a wall round it too wide, or its `detours` may be too high."
    )


def _furnished(level: Level, rule: Rule, needs_detour: bool) -> bool:
    if needs_detour and set("".join(level.plan)) <= set(". "):
        return False
    with blamed(rule.kind):
        try:
            rule.form.furnish(level, rule.family)
        except NoRoomError:
            return False
        level.start or level.put("start")
        glyphs = level.glyphs()
    if not level.is_in_view:
        return False
    lengths = []
    for member in rule.members:
        lengths.append(_steps(level, member, glyphs))
        if not 0 < lengths[-1] <= LONGEST_WAY:
            return False
    open_room = level.glyphs(inner_walls=False)
    return not needs_detour or lengths != [_steps(level, member, open_room) for member in rule.members]


def _steps(level: Level, rule: Rule, glyphs: np.ndarray) -> float:
    return Ways(glyphs, *rule.endings(glyphs)).steps_from(level.start) if level.start else math.inf


def _litter(level: Level, rule: Rule, count: int) -> None:
    """The first object is the same in all of a family's levels, so that what recurs need not matter."""
    others = [name for name in objects_of(rule.split) if name not in rule.family and name not in level.things.values()]
    fixed = others.pop(generator("clutter", str(rule.family)).integers(len(others)))
    for name in [fixed, *level.rng.permutation(others).tolist()][:count]:
        level.put(name)
