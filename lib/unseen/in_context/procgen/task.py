"""A Procgen game as a task of the in-context study."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from unseen.envs.procgen.env import ProcgenEnv, new_levels
from unseen.envs.procgen.games import ACTIONS, STATE, check_task
from unseen.envs.sticky import StickyActions
from unseen.in_context.episodes import Episode, State
from unseen.in_context.procgen.planner import Planner
from unseen.in_context.procgen.sketches import SketchIndex, sketch
from unseen.in_context.task import Advisor, Task

_SHORTLIST = 8  # Frames that the sketch finds nearest, among which the pixels themselves decide.


@dataclass(frozen=True)
class ProcgenTask(Task):
    trained_levels: int = 0  # Those that training saw. Their twins under other numbers are not new.

    fields = STATE
    moves = ACTIONS
    tries = 2
    shows_failures = True  # To pass over the levels that are hard for the expert would flatter every agent.

    def check(self) -> None:
        check_task(self.name)

    def make(self, sticky: float) -> gym.Env:
        return StickyActions(ProcgenEnv(self.name), sticky)

    def state(self, observation: np.ndarray) -> State:
        return {"frame": observation}

    def planner(self, env: gym.Env, seed: int) -> Advisor:
        return Planner(env.get_wrapper_attr("engine"))

    def is_worth_keeping(self, episode: Episode) -> bool:
        """Episodes are cut short, and several games pay as they go."""
        return episode.success or bool(episode.steps["reward"].sum() > 0)

    def new_levels(self, candidates: range) -> Iterable[int]:
        return new_levels(self.name, candidates, range(self.trained_levels))

    def nearest(self, shown: Sequence[Episode]) -> Callable[[State], int]:
        """By the squared difference of pixels."""
        episodes = [each.steps["frame"].reshape(len(each), -1) for each in shown]
        frames = [frame for each in episodes for frame in each]
        index = SketchIndex(np.concatenate(list(map(sketch, episodes))))

        def find(state: State) -> int:
            frame = state["frame"].ravel()
            distances = index.distances(sketch(frame[None]))[0]
            rows = np.sort(np.argpartition(distances, min(_SHORTLIST, len(frames)) - 1)[:_SHORTLIST])[::-1]
            gaps = np.subtract([frames[row] for row in rows], frame, dtype=np.float32)
            return int(rows[np.einsum("fp,fp->f", gaps, gaps).argmin()])

        return find
