"""The built-in agents, for pixels."""

import hashlib

import numpy as np

from unseen.envs.minihack_env import Observation
from unseen.envs.procgen.games import ACTIONS
from unseen.in_context.agents import Context, Player
from unseen.in_context.procgen.restless import Restless
from unseen.in_context.procgen.retrieval import Follower, Library
from unseen.in_context.procgen.sketches import SketchIndex, sketch

_SHORTLIST = 8  # Frames that the sketch finds nearest, among which the pixels themselves decide.


def random_player(briefing: Context) -> Player:
    return lambda observation: int(briefing.rng.integers(ACTIONS))


def hashmap_player(briefing: Context) -> Player:
    """Repeats the latest action shown at the very same frame; else acts at random."""
    shown = {
        _identity(frame): int(action)
        for episode in briefing.demonstrations
        for frame, action in zip(episode.steps["frame"], episode.steps["action"], strict=True)
    }
    guess = random_player(briefing)

    def act(observation: Observation) -> int:
        action = shown.get(_identity(observation["frame"]))
        return guess(observation) if action is None else action

    return act


def nearest_player(briefing: Context) -> Player:
    """Repeats the action of the shown frame that is nearest by squared difference of pixels; of equals, the latest.

    After a step that changed nothing it acts at random, or it would repeat that step for ever.
    """
    if not briefing.demonstrations:
        return random_player(briefing)
    shown = [each.steps["frame"].reshape(len(each), -1) for each in briefing.demonstrations]
    frames, index = (
        [frame for each in shown for frame in each],
        SketchIndex(np.concatenate(list(map(sketch, shown)))),
    )
    actions = np.concatenate([each.steps["action"] for each in briefing.demonstrations])

    guess, before = random_player(briefing), b""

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


def retrieval_player(briefing: Context) -> Player:
    """`unseen` without its network: the action of the first frame that its retrieval finds."""
    if not briefing.demonstrations:
        return random_player(briefing)
    follower = Follower(library := Library.of(briefing.demonstrations))
    restless = Restless(library, briefing.rng)

    def act(observation: Observation) -> int:
        row = int(follower.nearest(observation["frame"][None], 1)[0, 0])
        return restless.instead_of(int(library.actions[row]), row)

    return act


def _identity(frame: np.ndarray) -> bytes:
    return hashlib.sha1(frame.tobytes(), usedforsecurity=False).digest()


BUILT_IN = {
    "random": random_player,
    "hashmap": hashmap_player,
    "nearest": nearest_player,
    "retrieval": retrieval_player,
}
