"""Animations of Procgen episodes side by side, replayed in the real game."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unseen.analysis.player import write_gif
from unseen.envs import make
from unseen.envs.tasks import short_name
from unseen.in_context.episodes import actions_in

_SIDE, _MARGIN, _HEADER = 192, 6, 40  # Pixels.
_MOST_FRAMES = 90
_FONT = ImageFont.load_default(13)
_RULES = {
    "bigfish": "The player is a fish that grows by eating smaller fish, and dies if it touches a larger one.",
    "bossfight": "The player's ship dodges the fire of the boss above it, and shoots when the boss's shield is down.",
    "caveflyer": "The player flies a ship through caves to another ship, and earns extra for shooting targets.",
    "chaser": "The player eats the small orbs of a maze, and must keep away from the enemies that chase it.",
    "climber": "The player jumps up the platforms and collects the stars, while avoiding flying enemies. Each star "
    "earns 1, and the last earns 10 more.",
    "coinrun": "The player runs right, past saws, enemies and chasms, to a coin that earns 10.",
    "dodgeball": "The player throws balls at the enemies and then leaves by the door. Walls and balls are deadly.",
    "fruitbot": "The player steers a robot through gaps in walls, collecting fruit and avoiding other food.",
    "heist": "The player collects coloured keys, opens their locks and reaches the gem, which earns 10.",
    "jumper": "The player is a rabbit that jumps through caves to a carrot, which earns 10. Spikes are deadly, and "
    "the compass at the top right points to the carrot.",
    "leaper": "The player is a frog that crosses roads and rivers to the finish line, which earns 10.",
    "maze": "The player is a mouse that walks through a maze to the cheese, which earns 10.",
    "miner": "The player digs for diamonds and then leaves by the exit. Falling boulders are deadly.",
    "ninja": "The player jumps to the right from ledge to ledge, past bombs, to a mushroom that earns 10.",
    "plunder": "The player's ship, at the bottom, earns 1 for sinking a ship like the one in the bottom left corner, "
    "and 10 more for finishing. The green bar is the time left, which shots and sunken friendly ships use up, and "
    "the pink bar is its progress.",
    "starpilot": "The player's ship flies to the right, dodges enemy fire, and earns a point for each enemy it shoots.",
}


class _Replay(NamedTuple):
    frames: list[np.ndarray]  # The last is included.
    returns: list[float]  # Up to each frame.
    ending: str


def animate(task: str, level: int, episodes: Mapping[str, str], path: Path) -> None:
    """Write a GIF with a panel for each episode, which is given by its name and the digits of its executed actions.

    It runs until the first two are done, skipping steps if they are many. The last frame shows every end.
    """
    panels = {name: _replay(task, level, executed) for name, executed in episodes.items()}
    lengths = [len(each.frames) for each in panels.values()]
    stride = math.ceil(max(lengths[:2]) / _MOST_FRAMES)
    steps = sorted({*range(0, max(lengths[:2]), stride), max(lengths) - 1})
    about = f"{_RULES[short_name(task)]} This is level {level}."
    about += f" A frame is shown every {stride} steps." * (stride > 1)
    about += " The last frame skips to the end of every episode." * (steps[-1] - stride > max(steps[:-1], default=0))
    write_gif(path, _frames(panels, steps), [100] * (len(steps) - 1) + [2500], about)


def _replay(task: str, level: int, executed: str) -> _Replay:
    with make(task) as env:
        frames, returns, ending = [env.reset(seed=level)[0]], [0.0], "stopped"
        for action in actions_in(executed):
            frame, reward, terminated, truncated, info = env.step(action)
            frames.append(frame)
            returns.append(returns[-1] + float(reward))
            ending = "won" if info["success"] else "lost" if terminated else "timed out" if truncated else "stopped"
    return _Replay(frames, returns, ending)


def _frames(panels: dict[str, _Replay], steps: list[int]) -> list[Image.Image]:
    pictures = []
    for step in steps:
        picture = Image.new("RGB", ((_SIDE + _MARGIN) * len(panels), _SIDE + _HEADER), "white")
        for place, (name, (frames, returns, ending)) in enumerate(panels.items()):
            at, left = min(step, len(frames) - 1), place * (_SIDE + _MARGIN)
            state = f"{f'{ending} at ' * (at == len(frames) - 1)}step {at}, return {returns[at]:.0f}"
            ImageDraw.Draw(picture).text((left, 2), f"{name}\n{state}", "black", _FONT)
            picture.paste(Image.fromarray(frames[at]).resize((_SIDE, _SIDE), Image.Resampling.NEAREST), (left, _HEADER))
        pictures.append(picture)
    sample = np.vstack([np.asarray(each) for each in pictures[:: math.ceil(len(pictures) / 6)]])
    palette = Image.fromarray(sample).quantize(128, Image.Quantize.FASTOCTREE)
    return [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures]
