"""Finding the demonstrated frames that are nearest to the player's, and describing each in terms that fit any game.

Frames are compared by sketches: short vectors whose distances are nearly those between the pixels.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from unseen.in_context.episodes import Episode
from unseen.in_context.procgen.projection import halved
from unseen.in_context.procgen.sketches import SketchIndex, sketch

FEATURES = 17  # Of a neighbour.
_PAST = (0.5, 0.25)  # The weights of the two frames before. They tell how things move.
_FLOOR = 0.02  # A distance below this share of a usual step's counts as none.


class Found(NamedTuple):
    """For each of the player's frames, its neighbours from the nearest on: (frames, neighbours, ...)."""

    actions: np.ndarray
    features: np.ndarray


class Library:
    """The demonstrations of one episode in play. Distances are in units of their median step's."""

    def __init__(self, frames: np.ndarray, actions: np.ndarray, times: np.ndarray) -> None:
        """`times` counts each frame's steps from the start of its own demonstration."""
        self.actions, self.times = actions, times
        self.index, rows = SketchIndex(keys := _keys(frames)), np.arange(len(times))
        self.before = rows - (times > 0)
        self.after = rows + np.append(times[1:] > 0, False)
        moved = np.square(keys - keys[self.before]).sum(1)
        self.unit = float(np.median(moved[moved > 0])) if moved.any() else 1.0
        self.moved = moved / self.unit
        ends = np.flatnonzero(self.after == rows)
        left = ends[ends.searchsorted(rows)] - rows
        begins = (actions != actions[self.before]) | (times == 0)
        held = rows - np.maximum.accumulate(rows * begins)
        self.facts = np.column_stack([begins, actions != actions[self.after], np.log1p(held), np.log1p(left)])

    @classmethod
    def of(cls, shown: Sequence[Episode]) -> Self:
        frames, actions = (np.concatenate([each.steps[name] for each in shown]) for name in ("frame", "action"))
        return cls(frames, actions.astype(np.int64), np.concatenate([np.arange(len(each)) for each in shown]))


class Follower:
    """One episode's way through a library. Frames may come one at a time, or all at once."""

    def __init__(self, library: Library) -> None:
        self._library, self._time = library, 0

    def nearest(self, frames: np.ndarray, count: int) -> np.ndarray:
        """(frames, at most `count`) rows of the library."""
        library, before = self._library, self._library.before
        new = library.index.distances(keys := _keys(frames)) / library.unit
        if not self._time:
            self._distances, self._keys = new[[0, 0]], keys[:1]
        self._distances = np.concatenate([self._distances[-2:], new])
        self._keys = np.concatenate([self._keys[-1:], keys])
        self._time += len(frames)
        past = _PAST[0] * self._distances[1:-1] + _PAST[1] * self._distances[:-2].take(before, axis=1)
        scores, count = new + past.take(before, axis=1), min(count, new.shape[1])
        rows, each = np.argpartition(scores, count - 1, axis=1)[:, :count], np.arange(len(frames))[:, None]
        rows = rows[each, scores[each, rows].argsort(axis=1, kind="stable")]
        self.latest = int(rows[-1, 0])  # The first neighbour of the last frame.
        return rows

    def look_up(self, frames: np.ndarray, count: int, which: np.ndarray | slice = slice(None)) -> Found:
        """It follows all of `frames`, and reports on those that `which` picks."""
        library, rows = self._library, self.nearest(frames, count)[which]
        each, before, after = np.arange(len(frames))[which, None], library.before[rows], library.after[rows]
        # (steps back in the player's episode, the library's row) for each distance that is reported
        pairs = (0, rows), (0, before), (0, after), (1, before), (1, rows), (2, library.before[before])
        now, behind, ahead, then, lagging, earlier = (self._distances[each + 2 - back, at] for back, at in pairs)
        moved = np.broadcast_to(np.square(np.diff(self._keys, axis=0)).sum(1)[each] / library.unit, now.shape)
        # The squared difference between the two last changes of picture, from distances already known.
        motion = np.maximum(now + then - behind - lagging + moved + library.moved[rows], 0)
        sizes = np.log(
            np.stack([now, behind, ahead, then, lagging, earlier, motion, moved, library.moved[rows]], 2) + _FLOOR
        )
        actions, late = library.actions[rows], library.times[rows] - (self._time - len(frames) + each)
        relative = [
            sizes[..., 0] - sizes[..., 0].min(1, keepdims=True),
            np.sign(late) * np.log1p(np.abs(late)),
            np.log1p(np.abs(late)),
            4 * (actions[:, :, None] == actions[:, None]).mean(2),
        ]
        features = np.concatenate([sizes, np.stack(relative, 2), library.facts[rows]], 2, dtype=np.float32) / 2
        return Found(actions, features)


def padded(found: Sequence[Found | int], frames: int, count: int) -> Found:
    """All in one. A number in `found` stands for so many frames with no neighbours, whose action is −1."""
    whole = Found(np.full((frames, count), -1), np.zeros((frames, count, FEATURES), np.float32))
    at = 0
    for each in found:
        if isinstance(each, Found):
            for field, part in zip(whole, each, strict=True):
                field[at : at + len(part), : part.shape[1]] = part
        at += each if isinstance(each, int) else len(each.actions)
    return whole


def _keys(frames: np.ndarray) -> np.ndarray:
    """From two coarse scales, so that a view which has scrolled a little is still near."""
    small = halved(pictures := halved(frames)).astype(np.int16) * 2
    return sketch(np.concatenate([each.reshape(len(each), -1) for each in (pictures, small)], axis=1))
