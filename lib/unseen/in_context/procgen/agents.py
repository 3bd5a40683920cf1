"""The built-in agents for pixels, which need no training."""

import hashlib

import numpy as np

from unseen.envs.minihack_env import Observation
from unseen.envs.procgen.games import ACTIONS
from unseen.in_context.agents import Context, Player
from unseen.in_context.procgen.retrieval import Follower, Library, SketchIndex, sketch

_SHORTLIST = 8  # Frames that the sketch finds nearest, among which the pixels themselves decide.
_PATIENCE = 12  # Steps without reaching a new demonstrated frame.
_RATE = 0.1  # The chance, at each step after those, that a burst of one random action begins.
_LONGEST = 6  # Steps in a burst.


def random_player(context: Context) -> Player:
    return lambda observation: int(context.rng.integers(ACTIONS))


def hashmap_player(context: Context) -> Player:
    """Repeats the latest action shown at the very same frame; else acts at random."""
    shown = {
        _identity(frame): int(action)
        for episode in context.demonstrations
        for frame, action in zip(episode.steps["frame"], episode.steps["action"], strict=True)
    }
    guess = random_player(context)

    def act(observation: Observation) -> int:
        action = shown.get(_identity(observation["frame"]))
        return guess(observation) if action is None else action

    return act


def nearest_player(context: Context) -> Player:
    """Repeats the action of the shown frame that is nearest by squared difference of pixels; of equals, the latest.

    After a step that changed nothing it acts at random, or it would repeat that step for ever.
    """
    if not context.demonstrations:
        return random_player(context)
    shown = [each.steps["frame"].reshape(len(each), -1) for each in context.demonstrations]
    frames, index = (
        [frame for each in shown for frame in each],
        SketchIndex(np.concatenate(list(map(sketch, shown)))),
    )
    actions = np.concatenate([each.steps["action"] for each in context.demonstrations])

    guess, before = random_player(context), b""

    def act(observation: Observation) -> int:
        nonlocal before
        frame = observation["frame"].ravel()
        stuck, before = frame.tobytes() == before, frame.tobytes()
        if stuck:
            return guess(observation)
        distances = index.distances(sketch(frame[None]))[0]
        rows = np.sort(np.argpartition(distances, min(_SHORTLIST, len(frames)) - 1)[:_SHORTLIST])[::-1]
        gaps = np.subtract([frames[row] for row in rows], frame, dtype=np.float32)
        return int(actions[rows[np.einsum("fp,fp->f", gaps, gaps).argmin()]])

    return act


def retrieval_player(context: Context) -> Player:
    """`unseen` without its network: the action of the first frame that its retrieval finds."""
    if not context.demonstrations:
        return random_player(context)
    follower = Follower(library := Library.of(context.demonstrations))
    breaker = LoopBreaker(library, context.rng)

    def act(observation: Observation) -> int:
        row = int(follower.nearest(observation["frame"][None], 1)[0, 0])
        return breaker.instead_of(int(library.actions[row]), row)

    return act


def _identity(frame: np.ndarray) -> bytes:
    return hashlib.sha1(frame.tobytes(), usedforsecurity=False).digest()


class LoopBreaker:
    """When an episode gets nowhere, it now and then holds an action at random, among those demonstrated.

    This rule is given by hand. `retrieval` shares it with `unseen`, so that it does not count as learning.
    """

    def __init__(self, library: Library, rng: np.random.Generator) -> None:
        self._actions, self._rng = np.unique(library.actions).tolist(), rng
        self._reached: set[int] = set()
        self._burst: list[int] = []
        self._stalled = 0

    def instead_of(self, action: int, nearest: int) -> int:
        """`nearest` is the library's row that was retrieved first at this step."""
        self._stalled = self._stalled + 1 if nearest in self._reached else 0
        self._reached.add(nearest)
        if not self._burst and self._stalled > _PATIENCE and self._rng.random() < _RATE:
            held = self._actions[self._rng.integers(len(self._actions))]
            self._burst = [held] * int(self._rng.integers(1, _LONGEST + 1))
        return self._burst.pop() if self._burst else action


BUILT_IN = {
    "random": random_player,
    "hashmap": hashmap_player,
    "nearest": nearest_player,
    "retrieval": retrieval_player,
}
