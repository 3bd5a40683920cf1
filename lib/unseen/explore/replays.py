"""Animations of MiniHack demonstrations beside the episodes that followed them, replayed in the real game."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from unseen.analysis.player import Key, write_gif
from unseen.analysis.theme import colour, label
from unseen.explore.maps import Painter, Replay, Scene, replay

__all__ = ["animate", "replay"]

_MARGIN, _HEADER, _NARROWEST, _WIDEST = 8, 42, 250, 930  # Pixels. The last is the width at which panels wrap.
_SMALLEST_CELL, _LARGEST_CELL = 11, 22
_FIRST_STEPS, _LAST_STEPS = 200, 10  # Of a long episode, only these are shown.

Panel = tuple[str, Replay]  # An agent's name, which is `expert` for a demonstration, and its episode.


def animate(
    panels: Sequence[Panel], path: Path, about: str = "", in_turn: bool = False, with_actions: bool = False
) -> None:
    """Write a GIF with a panel for each episode, each in its own task and level. `about` is added to its caption.

    The episodes run together, or with `in_turn` one after another. `with_actions` lists those taken so far.
    """
    levels = [(episode.task, episode.level) for _, episode in panels]
    scenes = {level: Scene([each for _, each in panels if (each.task, each.level) == level]) for level in levels}
    across, down = (max(sizes) for sizes in zip(*(scene.size for scene in scenes.values()), strict=True))
    cell = min(max((_WIDEST // min(len(panels), 3) - 2 * _MARGIN) // across, _SMALLEST_CELL), _LARGEST_CELL)
    width, height = max(across * cell, _NARROWEST) + 2 * _MARGIN, _HEADER + down * cell + _MARGIN
    rows = math.ceil(len(panels) / max(_WIDEST // width, 1))
    columns = math.ceil(len(panels) / rows)

    painter, titles = Painter(scenes.values(), cell), _titles(panels, len(scenes) > 1)
    moments = _moments([len(episode) for _, episode in panels], in_turn)
    frame, frames = Image.new("P", (width * columns, height * rows)), []
    for before, steps in itertools.pairwise([[-1] * len(panels), *moments]):
        for place, ((agent, episode), step) in enumerate(zip(panels, steps, strict=True)):
            if step != before[place]:
                left, top = place % columns * width + _MARGIN, place // columns * height
                header = f"{titles[place]}\n{(_actions if with_actions else _state)(episode, step)}"
                frame.paste(painter.text(header, (width - _MARGIN, _HEADER)), (left, top))
                frame.paste(painter.draw(scenes[levels[place]], episode, step, colour(agent)), (left, top + _HEADER))
        frames.append(painter.coloured(frame.copy()))

    jumps = [max(b - a for a, b in zip(*pair, strict=True)) > 1 for pair in itertools.pairwise(moments)]
    usual = 350 if len(moments) < 15 * (len(panels) if in_turn else 1) else 120
    milliseconds = [*(1200 if jump else usual for jump in jumps), 3000]
    players = [Key(_who(agent), colour(agent), is_round=True) for agent in dict.fromkeys(name for name, _ in panels)]
    notes = [about, "A disc is a player, and a line is its path."]
    notes += ["The stairs are drawn even before the player sees them."] * any(s.hides_stairs for s in scenes.values())
    notes += ["The replay skips to the last steps of a long episode."] * any(jumps)
    write_gif(path, frames, milliseconds, " ".join(filter(None, notes)), [*players, *painter.legend])


def _moments(lengths: Sequence[int], in_turn: bool) -> list[list[int]]:
    """For each frame, the step of each episode. Played together, they run until the first two are done."""

    def steps(until: int, last: int) -> list[int]:
        return sorted({*range(min(until, _FIRST_STEPS) + 1), *range(max(last - _LAST_STEPS, 0), last + 1)})

    if not in_turn:
        return [[min(step, length) for length in lengths] for step in steps(max(lengths[:2]), max(lengths))]
    return [[0] * len(lengths)] + [
        [*lengths[:place], step, *[0] * (len(lengths) - place - 1)]
        for place, length in enumerate(lengths)
        for step in steps(length, length)[1:]
    ]


def _who(agent: str) -> str:
    return "demonstration" if agent == "expert" else label(agent)


def _titles(panels: Sequence[Panel], with_levels: bool) -> list[str]:
    return [_who(agent) + f", level {episode.level}" * with_levels for agent, episode in panels]


def _actions(episode: Replay, step: int) -> str:
    taken = f"actions {' '.join(map(str, episode.actions[:step]))}"
    return taken if step < len(episode) else f"{episode.ending or 'stopped'}: {taken}"


def _state(episode: Replay, step: int) -> str:
    if step < len(episode):
        return f"step {step}"
    return f"{episode.ending or 'stopped'} after {step} step{'s' * (step != 1)}, return {episode.reward:z.2f}"
