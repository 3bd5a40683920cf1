"""A script that knows no kind of rule. It copies the demonstrated step that is most like its own, object by object."""

from collections import defaultdict

import numpy as np

from unseen.envs.minihack_env import Observation
from unseen.extras.rules.views import BARE
from unseen.in_context.agents import Act, Context, random
from unseen.in_context.minihack.states import CROP, state_of

_SHARPNESS = 3.0  # How fast likeness falls as two directions part.


def nearest_objects(context: Context) -> Act:
    """Each of its objects adds its likeness, in direction, to the best of that glyph in a shown step.

    It takes no action twice in one cell, so it does not stay stuck.
    """
    guess, tried = random(context), defaultdict[bytes, set[int]](set)
    if not context.demonstrations:
        return guess
    views, actions = (
        np.concatenate([each.steps[name] for each in context.demonstrations]) for name in ("glyphs", "action")
    )
    steps, glyphs, directions = _objects(views)

    def act(observation: Observation) -> int:
        _, own_glyphs, own_directions = _objects(state_of(observation)["glyphs"][None])
        pairs = (glyphs[:, None] == own_glyphs) * np.exp(_SHARPNESS * (directions @ own_directions.T - 1))
        best = np.zeros((len(views), len(own_glyphs)))
        np.maximum.at(best, steps, pairs)
        here = tried[observation["blstats"][:2].tobytes()]
        ranked = actions[np.argsort(-best.sum(axis=1), kind="stable")].tolist()
        here.add(action := next((each for each in ranked if each not in here), guess(observation)))
        return action

    return act


def _objects(views: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's view, its glyph, and its direction from the player, who is not one of them."""
    is_object = ~np.isin(views, BARE)
    is_object[:, CROP // 2, CROP // 2] = False
    found = np.argwhere(is_object)
    offsets = found[:, 1:] - CROP // 2
    return found[:, 0], views[is_object], offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
