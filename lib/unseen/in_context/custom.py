"""A user's own agent: a small class in a Python file, named as FILE.py:CLASS."""

import operator
import runpy
from typing import Any

from unseen.config.custom import locate
from unseen.envs.minihack_env import Observation
from unseen.envs.procgen.games import ACTIONS, is_procgen
from unseen.errors import UnseenError, suggest
from unseen.in_context.agents import Agent, Context, Player, Separately
from unseen.in_context.episodes import MOVES, state_of

_HIDDEN = ("executed", "label")  # No player knows these.


def agent_class(source: str) -> Any:
    path, name = locate(source), source.rpartition(":")[2]
    try:
        defined = runpy.run_path(str(path))
    except SyntaxError as error:
        raise UnseenError(f"{path} is not valid Python: {error.msg}, at line {error.lineno}.") from None
    classes = {key: each for key, each in defined.items() if isinstance(each, type) and hasattr(each, "act")}
    if name not in classes:
        hint = suggest(name, classes) if classes else ""
        raise UnseenError(f"{path} has no class {name} with a method `act`. {hint}".strip())
    return classes[name]


def custom_agent(source: str, task: str) -> Agent:
    """Each episode gets a new instance, and its own copy of the demonstrations."""
    made, count = agent_class(source), ACTIONS if is_procgen(task) else len(MOVES)

    def new_player(briefing: Context) -> Player:
        shown = [{k: v.copy() for k, v in each.steps.items() if k not in _HIDDEN} for each in briefing.demonstrations]
        player = made(shown, briefing.rng)

        def act(observation: Observation) -> int:
            action = player.act(state_of(observation))
            try:
                if 0 <= operator.index(action) < count:
                    return int(action)
            except TypeError:
                pass
            raise UnseenError(f"{source}: `act` should return a whole number from 0 to {count - 1}, not {action!r}.")

        return act

    return Separately(new_player)
