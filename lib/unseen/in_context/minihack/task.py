"""MiniHack as a task of the in-context study."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from unseen.config.custom import is_level
from unseen.config.seeds import generator
from unseen.envs.minihack_env import MiniHackEnv, Observation, check_task
from unseen.envs.sticky import StickyActions
from unseen.errors import UnseenError
from unseen.in_context.demonstrations import OTHER_WAYS
from unseen.in_context.episodes import Episode, State
from unseen.in_context.minihack.planner import Planner, StrayingPlanner
from unseen.in_context.minihack.states import CROP, FIELDS, MOVES, state_of
from unseen.in_context.settings import LONGEST_DETOUR
from unseen.in_context.task import Advisor, Task

_COMPASS_KEYS = tuple(b"kljhunby")  # N, E, S, W, NE, SE, SW, NW.
_BESIDE = slice(CROP // 2 - 1, CROP // 2 + 2)
# The tasks that cannot be won by walking: they need a key, a kick, or something picked up and used.
_BEYOND_WALKING = re.compile(
    r"MiniHack-(KeyRoom|LockedDoor|MultiRoom-N\d+-(Locked|Extreme)|Eat|Pray|Sink|Wield|Wear|PutOn|Zap|Read|WoD|Levitate"
    r"|Freeze|LavaCross|Quest)-"
)


@dataclass(frozen=True)
class MiniHackTask(Task):
    """`name` is a MiniHack id, or the path of a `.des` file."""

    longest_detour: int = LONGEST_DETOUR  # Of the planner, in moves.

    fields = FIELDS
    moves = len(MOVES)
    planner_name = "frontier planner"

    def check(self) -> None:
        check_task(self.name)

    def make(self, sticky: float) -> gym.Env:
        if (env := MiniHackEnv(self.name)).keys[: self.moves] != _COMPASS_KEYS:
            env.close()
            raise UnseenError(f"{self.name} does not start its actions with the eight compass moves.")
        return StickyActions(env, sticky)

    def state(self, observation: Observation) -> State:
        return state_of(observation)

    def planner(self, env: gym.Env, seed: int) -> Advisor:
        self._require_walking()
        return Planner(seed)

    def straying_planner(self, env: gym.Env, seed: int, rng: np.random.Generator) -> Advisor:
        if self.expert:
            return super().straying_planner(env, seed, rng)
        self._require_walking()
        return StrayingPlanner(seed, rng, self.longest_detour)

    def require_expert(self) -> None:
        if self.expert is None:
            self._require_walking()

    def shares_levels_with(self, other: Task) -> bool:
        """A `-Mapped` task has the levels of its namesake, with the map shown. A file may be a copy of anything."""
        if self.name.replace("-Mapped", "") == other.name.replace("-Mapped", ""):
            return True
        return (is_level(self.name) or is_level(other.name)) and bool(_first_levels(self) & _first_levels(other))

    def layout(self, episode: Episode) -> bytes:
        """The first view, the start and the end."""
        start, last = episode.steps["status"][[0, -1], :2]
        # Memento ends wherever its grid bug has run to; its first view has the cue, which decides the map.
        move = episode.steps["executed"][-1]
        end = () if "Memento" in self.name else last + (MOVES[move] if move < len(MOVES) else 0)
        return episode.steps["glyphs"][0].tobytes() + bytes([*start, *end])

    def identity(self, state: State) -> bytes:
        """The place, and the cells beside it. On validation levels, every wider view made a weaker Hashmap."""
        return state["glyphs"][_BESIDE, _BESIDE].tobytes() + state["status"][:2].tobytes()

    def nearest(self, shown: Sequence[Episode]) -> Callable[[State], int]:
        """By place, and then by view."""
        glyphs, status = (np.concatenate([each.steps[name] for each in shown]) for name in ("glyphs", "status"))

        def find(state: State) -> int:
            distance = np.abs(status[:, :2] - state["status"][:2]).sum(axis=1)
            closest = np.flatnonzero(distance == distance.min())[::-1]
            return int(closest[(glyphs[closest] != state["glyphs"]).sum(axis=(1, 2)).argmin()])

        return find

    def _require_walking(self) -> None:
        if _BEYOND_WALKING.match(self.name):
            needs = f"{self.name} needs more actions than the eight moves"
            raise UnseenError(f"our planner only walks, and {needs}. {OTHER_WAYS}")


def _first_levels(task: Task) -> set[bytes]:
    """What a player sees on a fixed walk through a few levels: the same for a copy, however it is written."""
    found = set()
    with task.make(0.0) as env:
        for level in range(3):
            views = [env.reset(seed=level)[0]["chars"]]
            for action in generator("walk").integers(task.moves, size=40).repeat(3):
                observation, _, terminated, truncated, _ = env.step(action)
                views.append(observation["chars"])
                if terminated or truncated:
                    break
            found.add(b"".join(view.tobytes() for view in views))
    return found
