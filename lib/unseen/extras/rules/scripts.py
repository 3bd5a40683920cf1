"""Scripts that infer a rule from demonstrations: one for each of our kinds, which knows its form, and one for any.

Like any agent, they see only the screen. Where the demonstrations leave several answers open, they draw one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from nle import nethack

from unseen.envs.minihack_env import Observation
from unseen.errors import UnseenError
from unseen.extras.rules.nearest import nearest_objects
from unseen.extras.rules.things import Cell, cells_of
from unseen.extras.rules.views import BARE
from unseen.extras.rules.ways import Ways
from unseen.in_context.agents import Act, Context, Script
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack import scripts as minihack
from unseen.in_context.minihack.states import CROP, MOVES, OPEN_DOORS, STAIRS_DOWN, WALLS

_HERE = (CROP // 2, CROP // 2)
_PLAIN = {*BARE, STAIRS_DOWN}


def controls(context: Context) -> Act:
    """Notes which way each action moved, also in its own episode. If it lacks a good move, it tries a new action."""
    known = {move: action for episode in context.demonstrations for move, action in _moves_made(episode)}
    last: tuple[Cell, int] | None = None

    def act(observation: Observation) -> int:
        nonlocal last
        x, y = observation["blstats"][:2].tolist()
        if last and (moved := (x - last[0][0], y - last[0][1])) in MOVES:
            known[moved] = last[1]
        ways = Ways(observation["glyphs"], cells_of(observation["glyphs"], STAIRS_DOWN), ())
        nearer = (known[move] for move in known if ways.steps_from(_after((x, y), move)) < ways.steps_from((x, y)))
        unknown = [action for action in range(len(MOVES)) if action not in known.values()]
        if (action := next(nearer, None)) is None:
            action = int(context.rng.choice(unknown or len(MOVES)))
        last = (x, y), action
        return action

    return act


def goal(context: Context) -> Act:
    """Walks to the object on which a demonstration ended, round those that all had and none walked on."""
    reached = {_entered(episode)[-1] for episode in context.demonstrations}
    harmless = {glyph for episode in context.demonstrations for glyph in _entered(episode)}

    def plan(view: np.ndarray) -> Ways:
        objects = _objects(view).intersection(*(_objects(each.steps["glyphs"][0]) for each in context.demonstrations))
        chosen = context.rng.choice(sorted(reached & objects or objects or _objects(view)))
        return Ways(view, cells_of(view, chosen), cells_of(view, *objects - harmless - {chosen}))

    return _walker(plan)


def hazard(context: Context) -> Act:
    """Keeps to the terrain that a demonstration walked on."""
    safe = {glyph for episode in context.demonstrations for glyph in _entered(episode)}

    def plan(view: np.ndarray) -> Ways:
        terrains = {glyph for glyph in view.ravel().tolist() if nethack.glyph_is_cmap(glyph)} - _PLAIN
        chosen = context.rng.choice(sorted(safe & terrains or terrains))
        return Ways(view, cells_of(view, STAIRS_DOWN), cells_of(view, *terrains - {chosen}))

    return _walker(plan)


def cue(context: Context) -> Act:
    """Of the objects in the last row, it trusts the one that went most often with a door, and never with another.

    If none was shown, it takes the door that was shown least.
    """
    taken, counts = defaultdict[int, list[int]](list), np.zeros(3)
    for episode in context.demonstrations:
        view, move = episode.steps["glyphs"][-1], MOVES[episode.steps["action"][-1]]
        door = cells_of(view, *OPEN_DOORS).index(_after(_HERE, move))
        counts[door] += 1
        for sign in _in_last_row(episode.steps["glyphs"][0]):
            taken[sign].append(door)

    def plan(view: np.ndarray) -> Ways:
        doors = cells_of(view, *OPEN_DOORS)
        votes = [taken[sign] for sign in sorted(_in_last_row(view)) if len(set(taken[sign])) == 1]
        chosen = max(votes, key=len)[0] if votes else int(context.rng.choice(np.flatnonzero(counts == counts.min())))
        return Ways(view, [doors.pop(chosen)], doors)

    return _walker(plan)


def script(context: Context) -> Act:
    by_kind = {"controls": controls, "goal": goal, "hazard": hazard, "cue": cue}
    if (kind := context.task.name.split("-")[1]) not in by_kind:
        raise UnseenError(f"`script` knows the forms of {', '.join(by_kind)}, and not {kind}. Try nearest_objects.")
    return by_kind[kind](context)


SCRIPTS = minihack.SCRIPTS | {"script": Script(script), "nearest_objects": Script(nearest_objects)}


def _walker(plan: Callable[[np.ndarray], Ways]) -> Act:
    """It plans once, on the first screen."""
    ways = None

    def act(observation: Observation) -> int:
        nonlocal ways
        ways = ways or plan(observation["glyphs"])
        return ways.best_move((observation["blstats"].item(0), observation["blstats"].item(1)))

    return act


def _objects(view: np.ndarray) -> set[int]:
    return {glyph for glyph in np.unique(view).tolist() if nethack.glyph_is_object(glyph)}


def _in_last_row(view: np.ndarray) -> set[int]:
    return _objects(view[np.flatnonzero((~np.isin(view, WALLS)).any(axis=1))[-1]])


def _after(cell: Cell, move: Cell) -> Cell:
    return cell[0] + move[0], cell[1] + move[1]


def _moves_made(episode: Episode) -> Iterator[tuple[Cell, int]]:
    """Each step's displacement and action. The last step of a success is onto the stairs."""
    x, y = cells_of(episode.steps["glyphs"][-1], STAIRS_DOWN)[0]
    moves = [*np.diff(episode.steps["status"][:, :2], axis=0).tolist(), [x - _HERE[0], y - _HERE[1]]]
    for (dx, dy), action in zip(moves, episode.steps["action"].tolist(), strict=True):
        if (dx, dy) in MOVES:
            yield (dx, dy), action


def _entered(episode: Episode) -> list[int]:
    """The glyph of the cell that each step was aimed at."""
    aims = (_after(_HERE, MOVES[action]) for action in episode.steps["action"].tolist())
    return [view.item(y, x) for view, (x, y) in zip(episode.steps["glyphs"], aims, strict=True)]
