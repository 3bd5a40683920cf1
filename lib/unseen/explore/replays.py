"""Animations of a demonstration beside the episodes that followed it, replayed in the real game."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unseen.analysis.theme import AGENTS
from unseen.envs import make
from unseen.files import atomic
from unseen.in_context import terrain

_CELL, _MARGIN, _HEADER, _NARROWEST = 13, 12, 44, 230  # Pixels.
_MOST_FRAMES = 200
FONT = ImageFont.load_default(13)
_UNSEEN, _WALL, GROUND = "#ffffff", "#55585e", "#dcdee2"
COLOURS = {
    terrain.BLOCKED: _WALL,
    terrain.BOULDER: "#8c6d46",
    terrain.WATER: "#a6d5f2",
    terrain.LAVA: "#D55E00",
    terrain.SHUT_DOOR: "#E69F00",
    terrain.STAIRS: "#009E73",
} | dict.fromkeys((terrain.PREY, terrain.MENACE), "#CC79A7")


@dataclass(frozen=True)
class Replay:
    maps: np.ndarray  # (steps + 1, 21, 79) kinds of terrain, as the player saw them.
    places: np.ndarray  # (steps + 1, 2) x and y.
    reward: float
    success: bool
    ended: bool


def replay(task: str, level: int, executed: str) -> Replay:
    """Play an episode again, from the digits of the actions that the game received."""
    with make(task) as env:
        seen, total, info, ends = [env.reset(seed=level)[0]], 0.0, {"success": False}, [False]
        for action in executed:
            observation, reward, *ends, info = env.step(int(action))
            seen.append(observation)
            total += float(reward)
    maps, places = terrain.KINDS[[each["glyphs"] for each in seen]], np.array([each["blstats"][:2] for each in seen])
    maps[np.arange(len(seen)), places[:, 1], places[:, 0]] = terrain.FLOOR  # The player is drawn apart.
    return Replay(maps, places, total, info["success"], any(ends))


def animate(panels: dict[str, Replay], path: Path) -> None:
    """Write a GIF with a panel for each agent. It runs until the first two are done; the last frame shows every end."""
    rows, columns = np.nonzero(np.any([(each.maps != terrain.BLANK).any(axis=0) for each in panels.values()], axis=0))
    window = slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)
    width = max((int(np.ptp(columns)) + 1) * _CELL, _NARROWEST) + 2 * _MARGIN
    height = (int(np.ptp(rows)) + 1) * _CELL + _HEADER + _MARGIN
    running = min(max(len(each.maps) for each in list(panels.values())[:2]), _MOST_FRAMES)
    frames = []
    for step in [*range(running), max(len(each.maps) for each in panels.values())]:
        frame = Image.new("RGB", (width * len(panels), height), _UNSEEN)
        for place, (name, episode) in enumerate(panels.items()):
            _draw(ImageDraw.Draw(frame), place * width + _MARGIN, name, episode, step, window)
        frames.append(frame)
    palette = frames[-1].quantize(64)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    with atomic(path) as scratch:
        durations = [120] * (running - 1) + [1200, 3000]
        first.save(scratch, "GIF", save_all=True, append_images=rest, loop=0, duration=durations)


def _draw(
    draw: ImageDraw.ImageDraw, left: int, name: str, episode: Replay, step: int, window: tuple[slice, slice]
) -> None:
    last = len(episode.maps) - 1
    step, (title, colour) = min(step, last), AGENTS[name]
    ending = f"{'solved' if episode.success else 'failed'} after {last} steps, return {episode.reward:.2f}"
    draw.text((left, 4), "demonstration (planner)" if name == "expert" else title, "#000000", FONT)
    draw.text((left, 22), ending if step == last else f"step {step}", _WALL, FONT)
    cells = episode.maps[step][window]
    for row, column in np.argwhere(cells != terrain.BLANK).tolist():
        x, y = left + column * _CELL, _HEADER + row * _CELL
        draw.rectangle((x, y, x + _CELL - 1, y + _CELL - 1), COLOURS.get(cells[row, column], GROUND))
    corner = np.array([window[1].start, window[0].start])
    trail = (episode.places[: step + 1] - corner) * _CELL + np.array([left, _HEADER]) + _CELL // 2
    draw.line(trail.ravel().tolist() * (1 if step else 2), colour, 2)
    draw.circle(tuple(trail[-1].tolist()), _CELL // 2 - 1, colour)
