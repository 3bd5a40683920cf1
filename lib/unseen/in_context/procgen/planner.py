"""Procgen's planning expert. It tries actions in saved states of the simulator, which no agent sees.

Where rewards are far apart it searches for the next one. Where they are never far, it makes random changes to a plan.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from unseen.config.seeds import generator
from unseen.envs.procgen.engine import Engine, Snapshot, grid_of
from unseen.envs.procgen.games import FIRE, IDLE
from unseen.in_context.task import Advisor

_RUN_AND_JUMP = (7, 1, 8, 2, 5, IDLE)
_COMPASS = (7, 1, 5, 3)
_STICK = (IDLE, *_COMPASS, 0, 2, 6, 8)


@dataclass(frozen=True)
class Route:
    """A game in which the way to the next reward must be searched for."""

    actions: tuple[int, ...]
    hold: int  # Steps for which an action is held.
    cell: float = 1.0  # Two states in one cell of this size, moving alike, count as one.
    goal: int | None = None  # The kind of entity to head for.
    walls: tuple[int, ...] = ()  # What a way to it cannot cross.
    keys: bool = False  # Whether a state with fewer entities is a new one.
    turns: bool = False  # Whether a state with another heading is.
    charges: bool = False  # Whether one in which the stick is up is: the jump comes when it is let go.
    waits: int = 0  # If not 0, a state that is this many steps later is.
    foresight: int = 8  # Steps for which it must be possible to live on after a reward.


@dataclass(frozen=True)
class Arcade:
    """A game in which rewards are never far, and random plans find them."""

    actions: tuple[int, ...]
    hold: int = 4
    horizon: int = 8  # Held actions in a plan.
    tries: int = 6  # New plans for each one that is played.
    cost: float = 0.0  # Of a shot, where shots use up the time left.


# What the planner is told about each game.
MANUAL: dict[str, Route | Arcade] = {
    "bigfish": Arcade(_STICK),
    "bossfight": Arcade((FIRE, FIRE, FIRE, *_COMPASS), 4, 10),
    "caveflyer": Route((5, 2, 8, 1, 7, IDLE), 3, goal=1, walls=(8,), turns=True),
    "chaser": Route(_COMPASS, 2, foresight=12),
    "climber": Route(_RUN_AND_JUMP, 4, goal=1, walls=(15, 16)),
    "coinrun": Route(_RUN_AND_JUMP, 4, goal=1, walls=(15, 16, 17, 18)),
    "dodgeball": Arcade((FIRE, FIRE, FIRE, *_STICK), 3, 10, 8),
    "fruitbot": Arcade((IDLE, 1, 7, IDLE, FIRE), 2, 16, 10),
    "heist": Route(_STICK[1:], 2, 0.5, keys=True),
    "jumper": Route(_RUN_AND_JUMP, 4, goal=1, walls=(6, 7)),
    "leaper": Route((5, IDLE, 7, 1, 3), 5, goal=5, waits=5),
    "maze": Route(_COMPASS, 1),
    "miner": Route((*_COMPASS, IDLE), 1, foresight=3),
    "ninja": Route(_RUN_AND_JUMP, 3, goal=1, walls=(20, 14), charges=True),
    "plunder": Arcade((IDLE, IDLE, FIRE, 1, 7), 3, 12, 10, cost=0.3),
    "starpilot": Arcade((FIRE, FIRE, FIRE, FIRE, *_COMPASS), 3, 10, 10),
}


_GREED = 6.0  # Steps that a cell nearer the goal is worth.
_ROUTE_SWITCH = 3.0  # Steps that a change of action costs: each is a chance for the last one to stick.
_DISCOUNT = 0.97  # For each held action.
_DEATH = 20.0
_ARCADE_SWITCH = 0.01  # The cost of a change of action, so that the plan has none without a reason.
_DESPERATION = 12  # Times as many tries, while every plan ends in death.
_NODES = 3000  # In one search.
_FAILURES = 2  # Of searches in a row, after which it gives the level up.


class Planner(Advisor):
    """For one episode. It tries its plans in the game's own engine, and puts the state back."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._manual = engine, MANUAL[engine.game]
        self._queue: list[int] = []
        self._held: list[int] = []
        self._advised, self._failures = IDLE, 0

    def act(self, observation: object = None) -> int:
        stuck = self._engine.time > 0 and self._engine.last_action != self._advised
        if not self.gave_up and (not self._queue or (stuck and isinstance(self._manual, Route))):
            now = self._engine.save()
            if isinstance(self._manual, Arcade):
                self._queue = self._next_held(now, self._manual)
            else:
                self._queue = self._repaired(now, self._manual) or self._search(now, self._manual)
            self._engine.restore(now)
        self._advised = self._queue.pop(0) if self._queue else IDLE
        return self._advised

    def _next_held(self, now: Snapshot, game: Arcade) -> list[int]:
        self._held = improve(self._engine, now, self._held[1:], game, generator("plans", self._engine.time))
        return self._held[:1] * game.hold

    def _repaired(self, now: Snapshot, route: Route) -> list[int]:
        """The plan in hand, if it still reaches its reward with the missed action made up for or dropped."""
        for plan in ([self._advised, *self._queue], self._queue) if self._queue else ():
            self._engine.restore(now)
            if sum(self._engine.step(action) for action in plan if not self._engine.over) > 0 and (
                self._engine.won or not self._engine.over
            ):
                return plan
        return []

    def _search(self, now: Snapshot, route: Route) -> list[int]:
        """Ever more finely, since a long jump needs full speed. Failing that, it waits for the world to change."""
        finer = (
            replace(
                route, hold=max(route.hold - level, 1), cell=route.cell / 2**level, foresight=route.foresight >> level
            )
            for level in range(3)
        )
        plan = next(filter(None, (find_route(self._engine, now, each, _NODES) for each in finer)), [])
        self._failures = 0 if plan else self._failures + 1
        self.gave_up = self._failures >= _FAILURES
        return plan or [IDLE] * 8


def find_route(engine: Engine, start: Snapshot, route: Route, nodes: int) -> list[int]:
    """An action for each step, by best-first search; none if it finds no reward within `nodes` states."""
    engine.restore(start)
    distance, seen = _distances(engine, start, route), {_place(engine, route, IDLE)}
    waiting: list[tuple[float, int, float, tuple[int, ...], Snapshot]] = [(0.0, 0, 0.0, (), start)]
    for _ in range(nodes):
        if not waiting:
            break
        _, _, cost, plan, snapshot = heapq.heappop(waiting)
        if plan:  # Saving costs five times as much as restoring, so a state waits as its parent's.
            engine.restore(snapshot)
            engine.step(plan[-1], route.hold)
            snapshot = engine.save()
        for action in route.actions:
            engine.restore(snapshot)
            reward, longer = engine.step(action, route.hold), plan + (action,) * route.hold
            if engine.won:
                return list(longer)
            if engine.over:
                continue
            if reward > 0:
                if _can_live(engine, route, route.foresight):
                    return list(longer)
            elif (place := _place(engine, route, action)) not in seen:
                seen.add(place)
                spent = cost + route.hold + _ROUTE_SWITCH * (plan[-1:] != (action,))
                heapq.heappush(waiting, (spent + _GREED * distance(), len(seen), spent, longer, snapshot))
    return []


def _can_live(engine: Engine, route: Route, steps: int) -> bool:
    snapshot = engine.save()
    for action in reversed(route.actions):
        engine.restore(snapshot)
        engine.step(action, steps)
        if engine.won or not engine.over:
            return True
    return False


def _place(engine: Engine, route: Route, action: int) -> tuple[int, ...]:
    player = engine.player
    falls = route.goal is not None
    return (
        int(player.x / route.cell),
        int(player.y / route.cell),
        round(2.5 * player.vx / route.cell) * falls,
        round(1.5 * player.vy) * falls,
        engine.entity_count * route.keys,
        route.charges and action % 3 == 2,
        int(player.rotation % math.tau * 1.3) * route.turns,
        route.waits and engine.time // route.waits,
    )


def _distances(engine: Engine, start: Snapshot, route: Route) -> Callable[[], int]:
    """How many cells the player is from the nearest goal, were it able to fly."""
    if route.goal is None:
        return lambda: 0
    free = ~np.isin(grid_of(start), route.walls)
    ys, xs = np.indices(free.shape) + 0.5
    reached = np.zeros_like(free)
    for goal in (each for each in engine.entities() if each.kind == route.goal):
        reached |= (np.abs(xs - goal.x) <= max(goal.rx, 0.5)) & (np.abs(ys - goal.y) <= max(goal.ry, 0.5))
    cells, count = np.zeros(free.shape, int), 0
    while count < (count := int(reached.sum())):
        cells += ~reached
        beside = np.pad(reached, 1)
        reached |= free & (beside[2:, 1:-1] | beside[:-2, 1:-1] | beside[1:-1, 2:] | beside[1:-1, :-2])
    rows = cells.tolist()

    def distance() -> int:
        player = engine.player
        return rows[min(max(int(player.y), 0), len(rows) - 1)][min(max(int(player.x), 0), len(rows[0]) - 1)]

    return distance


def improve(engine: Engine, start: Snapshot, plan: list[int], game: Arcade, rng: np.random.Generator) -> list[int]:
    """A plan of held actions that is at least as good as `plan`, which is lengthened to the horizon."""
    best = plan + (plan[-1:] or [game.actions[0]]) * (game.horizon - len(plan))
    worth, dies = _worth(engine, start, best, game)
    for attempt in range(game.tries * _DESPERATION):
        if attempt >= game.tries and not dies:
            break
        other = list(best)
        for first, length, action in rng.random((1 + attempt % 3, 3)).tolist():
            span = slice(at := int(first * game.horizon), at + 1 + int(length**2 * game.horizon / 2))
            other[span] = [game.actions[int(action * len(game.actions))]] * len(other[span])
        if other != best and (found := _worth(engine, start, other, game))[0] > worth:
            best, (worth, dies) = other, found
    return best


def _worth(engine: Engine, start: Snapshot, plan: list[int], game: Arcade) -> tuple[float, bool]:
    engine.restore(start)
    worth = -_ARCADE_SWITCH * sum(map(int.__ne__, plan, plan[1:])) - game.cost * plan.count(FIRE)
    for number, action in enumerate(plan):
        worth += _DISCOUNT**number * engine.step(action, game.hold)
        if engine.over:
            return worth - _DEATH * _DISCOUNT**number * (not engine.won), not engine.won
    return worth, False
