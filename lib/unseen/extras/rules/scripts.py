"""For each kind of rule, a script that knows its form, and infers the rest from the demonstrations.

Like any agent, it sees only the screen. Where the demonstrations leave several answers open, it draws one.
"""

from collections.abc import Callable, Iterator

import numpy as np
from nle import nethack

from unseen.envs.minihack_env import Observation
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.env import Cell, cells_of
from unseen.extras.rules.expert import Ways
from unseen.in_context.agents import Act, Context, Script
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack import scripts as minihack
from unseen.in_context.minihack.states import CROP, FLOOR, MOVES, OPEN_DOORS, STAIRS_DOWN, STAIRS_UP, WALLS, state_of

_HERE = (CROP // 2, CROP // 2)
_PLAIN = {*WALLS, FLOOR, STAIRS_UP, STAIRS_DOWN}


def controls(context: Context) -> Act:
    """Notes which way each action moved, also in its own episode. If it lacks the best move, it tries a new action."""
    known = {move: action for episode in context.demonstrations for move, action in _moves_made(episode)}
    last: tuple[Cell, int] | None = None

    def act(observation: Observation) -> int:
        nonlocal last
        x, y = observation["blstats"][:2].tolist()
        if last and (moved := (x - last[0][0], y - last[0][1])) in MOVES:
            known[moved] = last[1]
        view = state_of(observation)["glyphs"]
        stairs = cells_of(view, STAIRS_DOWN)
        far = max(abs(a - b) for a, b in zip(stairs[0], _HERE, strict=True))
        nearer = (
            known[move]
            for move in known
            if max(abs(a - b) for a, b in zip(stairs[0], _after(_HERE, move), strict=True)) < far
            and view[_after(_HERE, move)[::-1]] not in WALLS
        )
        unknown = [action for action in range(len(MOVES)) if action not in known.values()]
        if (action := next(nearer, None)) is None:
            action = int(context.rng.choice(unknown or len(MOVES)))
        last = (x, y), action
        return action

    return act


def goal(context: Context) -> Act:
    """Walks to the object on which a demonstration ended."""
    reached = {_entered(episode)[-1] for episode in context.demonstrations}

    def plan(view: np.ndarray) -> Ways:
        objects = _objects(view)
        chosen = context.rng.choice(sorted(reached & objects or objects))
        return Ways(view, cells_of(view, chosen), cells_of(view, *objects - {chosen}))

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
    """Takes the door that went with this sign, or else one that went with no other."""
    taken = {}
    for episode in context.demonstrations:
        view, move = episode.steps["glyphs"][-1], MOVES[episode.steps["action"][-1]]
        taken[frozenset(_objects(view))] = cells_of(view, *OPEN_DOORS).index(_after(_HERE, move))

    def plan(view: np.ndarray) -> Ways:
        doors = cells_of(view, *OPEN_DOORS)
        if (chosen := taken.get(frozenset(_objects(view)))) is None:
            chosen = int(context.rng.choice([door for door in range(len(doors)) if door not in taken.values()]))
        return Ways(view, [doors.pop(chosen)], doors)

    return _walker(plan)


def script(context: Context) -> Act:
    by_kind = {"controls": controls, "goal": goal, "hazard": hazard, "cue": cue}
    return by_kind[Rule.of(context.task.name).kind](context)


SCRIPTS = minihack.SCRIPTS | {"script": Script(script)}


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
