"""The retriever without its network, and the rule by which both leave a loop."""

import numpy as np

from unseen.extras.retriever.retrieval import Follower, Library
from unseen.in_context.agents import Act, Context, Script, random

_PATIENCE = 12  # Steps without reaching a new demonstrated frame.
_RATE = 0.1  # The chance, at each step after those, that a burst of one random action begins.
_LONGEST = 6  # Steps in a burst.


def retrieval(context: Context) -> Act:
    """It takes the action of the first frame that the retriever finds."""
    if not context.demonstrations:
        return random(context)
    follower = Follower(library := Library.of(context.demonstrations))
    breaker = LoopBreaker(library, context.rng)

    def act(frame: np.ndarray) -> int:
        row = int(follower.nearest(frame[None], 1)[0, 0])
        return breaker.instead_of(int(library.actions[row]), row)

    return act


class LoopBreaker:
    """When an episode gets nowhere, it now and then holds an action at random, among those demonstrated.

    This rule is given by hand. `retrieval` shares it with the retriever, so that it does not count as learning.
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


SCRIPTS = {"retrieval": Script(retrieval)}
