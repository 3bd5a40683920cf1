"""The agents that play MiniHack with no training: the baselines of every task, and `homing`."""

import math
from collections import Counter

from unseen.envs.minihack_env import Observation
from unseen.in_context.agents import BASELINES, Act, Context, Script, random
from unseen.in_context.minihack.states import CROP, MOVES, state_of
from unseen.in_context.minihack.terrain import FLOOR, KINDS


def homing(context: Context) -> Act:
    """Repeats the latest action shown at this cell. Anywhere else, it steps to the free cell nearest to a shown one.

    Each time that it takes a move from a cell, that move counts as two cells longer, so it leaves dead ends.
    """
    if not context.demonstrations:
        return random(context)
    shown = {
        (x, y): action
        for episode in context.demonstrations
        for (x, y), action in zip(
            episode.steps["status"][:, :2].tolist(), episode.steps["action"].tolist(), strict=True
        )
    }
    taken: Counter[tuple[int, int, int]] = Counter()

    def act(observation: Observation) -> int:
        x, y = observation["blstats"][:2].tolist()
        if (x, y) in shown:
            return shown[x, y]
        blocked = KINDS[state_of(observation)["glyphs"]] < FLOOR

        def cost(move: int) -> tuple[bool, float]:
            dx, dy = MOVES[move]
            distance = min(math.dist(cell, (x + dx, y + dy)) for cell in shown)
            return bool(blocked[CROP // 2 + dy, CROP // 2 + dx]), distance + 2 * taken[x, y, move]

        best = min(range(len(MOVES)), key=cost)
        taken[x, y, best] += 1
        return best

    return act


SCRIPTS = BASELINES | {"homing": Script(homing)}
