"""What a state keeps of an observation space: a named array for each part that a model can read."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from gymnasium import spaces

from unseen.config.fields import Count, Natural, settings
from unseen.errors import UnseenError
from unseen.in_context.episodes import CHOICES

_LEAST_SIDE = 24  # Of an image. A smaller array of bytes, such as MiniGrid's view, is a grid of symbols.
_MOST_CHANNELS = 16
_MOST_CELLS, _MOST_SYMBOLS = 4096, 256  # Of a Box of whole numbers that is read as symbols.

Keys = tuple[str | int, ...]  # They lead from an observation to one of its parts.


@settings
class Part:
    """One array of a state, and how it is read."""

    name: str
    kind: Literal["symbols", "numbers", "image"]
    dtype: str
    shape: tuple[Count, ...]
    lowest: int = 0  # Of its symbols,
    symbols: Natural = 0  # and how many there are.


def leaves(space: spaces.Space, keys: Keys = ()) -> Iterator[tuple[Keys, spaces.Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, each in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(each, (*keys, key))
    else:
        yield keys, space


def name_of(keys: Keys) -> str:
    """It names a dataset's file, and stays clear of the other arrays there."""
    name = re.sub(r"\W", "_", "_".join(map(str, keys)))
    is_free = name not in (*CHOICES, "episodes") and name.isidentifier()
    return name if is_free else f"observation_{name}".removesuffix("_")


def part_of(name: str, space: spaces.Space) -> Part | None:
    """None for a space of text, graphs or sequences."""
    lowest: float | np.number
    highest: float | np.number
    match space:
        case spaces.Discrete():
            lowest, highest = space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            lowest, highest = space.start.min(), (space.start + space.nvec - 1).max()
        case spaces.MultiBinary():
            lowest, highest = 0, 1
        case spaces.Box() if space.low.size:
            lowest, highest = space.low.min(), space.high.max()
        case _:
            return None
    dtype, shape = np.dtype(space.dtype), tuple(space.shape or ())
    part = Part(name=name, kind="numbers", dtype=dtype.name, shape=shape)
    if isinstance(space, spaces.Box):
        if _is_image(shape) and (dtype.kind == "f" or (dtype == np.uint8 and highest == 255)):
            return replace(part, kind="image")
        if dtype.kind == "f" or int(highest) - int(lowest) >= _MOST_SYMBOLS or math.prod(shape) > _MOST_CELLS:
            return part
    return replace(part, kind="symbols", lowest=int(lowest), symbols=int(highest) - int(lowest) + 1)


def _is_image(shape: tuple[int, ...]) -> bool:
    """Its channels may come first or last, or it may have none."""
    if len(shape) == 3 and min(shape[0], shape[2]) <= _MOST_CHANNELS:
        shape = shape[1:] if shape[0] < shape[2] else shape[:2]
    return len(shape) == 2 and min(shape) >= _LEAST_SIDE


def shared_parts(by_task: dict[str, Sequence[Part]]) -> tuple[Part, ...]:
    """What one model reads of several tasks. Their states must be alike, but for how many symbols they have."""

    def outline(parts: Sequence[Part]) -> str:
        return ", ".join(f"`{each.name}` ({each.kind}, {each.dtype} of shape {each.shape})" for each in parts)

    (first, expected), *others = by_task.items()
    for task, parts in others:
        if outline(parts) != outline(expected):
            raise UnseenError(
                f"one model cannot read both {first}, which has {outline(expected)}, "
                f"and {task}, which has {outline(parts)}."
            )
    shared = []
    for alike in zip(*by_task.values(), strict=True):
        lowest, end = min(each.lowest for each in alike), max(each.lowest + each.symbols for each in alike)
        shared.append(replace(alike[0], lowest=lowest, symbols=end - lowest))
    return tuple(shared)
