"""Animations of Procgen episodes side by side, replayed in the real game."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unseen.envs import make
from unseen.files import atomic

_SIDE, _MARGIN, _HEADER = 192, 6, 40  # Pixels.
_MOST_FRAMES = 90
_FONT = ImageFont.load_default(13)
_Replay = tuple[list[np.ndarray], list[float]]  # Each frame, the last included, and the return up to it.


def animate(task: str, level: int, episodes: Mapping[str, str], path: Path) -> None:
    """Write a GIF with a panel for each episode, which is given by its name and the digits of its executed actions."""
    first, *rest = _frames({name: _replay(task, level, executed) for name, executed in episodes.items()})
    with atomic(path) as scratch:
        first.save(scratch, "gif", save_all=True, append_images=rest, loop=0, duration=[100] * len(rest) + [2500])


def _replay(task: str, level: int, executed: str) -> _Replay:
    with make(task) as env:
        frames, returns = [env.reset(seed=level)[0]], [0.0]
        for action in executed:
            frame, reward, *_ = env.step(int(action, 16))
            frames.append(frame)
            returns.append(returns[-1] + float(reward))
    return frames, returns


def _frames(panels: dict[str, _Replay]) -> list[Image.Image]:
    """It runs until the first two are done, skipping steps if they are many. The last frame shows every end."""
    lengths = [len(frames) for frames, _ in panels.values()]
    running, pictures = max(lengths[:2]), []
    for step in [*range(0, running, math.ceil(running / _MOST_FRAMES)), max(lengths)]:
        picture = Image.new("RGB", ((_SIDE + _MARGIN) * len(panels), _SIDE + _HEADER), "white")
        for place, (name, (frames, returns)) in enumerate(panels.items()):
            at, left = min(step, len(frames) - 1), place * (_SIDE + _MARGIN)
            state = f"{'ended at ' * (at == len(frames) - 1)}step {at}, return {returns[at]:.0f}"
            ImageDraw.Draw(picture).text((left, 2), f"{name}\n{state}", "black", _FONT)
            picture.paste(Image.fromarray(frames[at]).resize((_SIDE, _SIDE), Image.Resampling.NEAREST), (left, _HEADER))
        pictures.append(picture)
    sample = np.vstack([np.asarray(each) for each in pictures[:: math.ceil(len(pictures) / 6)]])
    palette = Image.fromarray(sample).quantize(128, Image.Quantize.FASTOCTREE)
    return [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures]
