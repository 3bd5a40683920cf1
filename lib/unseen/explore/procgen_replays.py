"""Animations of a demonstration beside the agents that were shown it, replayed in the real game."""

import math

import numpy as np
from PIL import Image, ImageDraw

from unseen.config.workspace import Workspace
from unseen.envs import make
from unseen.envs.tasks import short_name
from unseen.explore.replays import FONT, as_html
from unseen.files import atomic
from unseen.in_context.procgen.study.courses import read_demonstrations
from unseen.in_context.procgen.study.curves import demonstrations_path, scores_path
from unseen.in_context.scores import read_scores
from unseen.report.procgen.results import Results

_SIDE, _MARGIN, _HEADER = 192, 6, 40  # Pixels.
_MOST_FRAMES = 90
_SHORTEST = 10  # Steps. Some levels of jumper are won at the first.
_Replay = tuple[list[np.ndarray], list[float]]  # Each frame, the last included, and the return up to it.


def animate_test_games(workspace: Workspace, results: Results) -> str:
    """Write a GIF for each game, and return them as HTML. Each shows the first level of any length, not the best."""
    seed, figures = workspace.params.seeds[0], []
    with atomic(workspace.reports / "figures" / "procgen_replays") as scratch:
        scratch.mkdir()
        for task in () if results.not_run else workspace.params.procgen.evaluation.tasks:
            shown = read_demonstrations(demonstrations_path(workspace, task, seed))["levels"]
            level = min(shown, key=lambda level: (len(shown[level][0]["executed"]) < _SHORTEST, int(level)))
            played = {"demonstration": shown[level][0]["executed"]}
            for agent in ("unseen", "nearest"):
                episodes = read_scores(scores_path(workspace, agent, task, seed, results.most))["episodes"]
                played[agent] = next(each["executed"] for each in episodes if each["level"] == int(level))
            first, *rest = _frames({name: _replay(task, int(level), actions) for name, actions in played.items()})
            path = scratch / f"{short_name(task)}.gif"
            first.save(path, save_all=True, append_images=rest, loop=0, duration=[100] * len(rest) + [2500])
            figures.append(as_html(path, f"{short_name(task)}, level {level}"))
    return "\n".join(figures)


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
            ImageDraw.Draw(picture).text((left, 2), f"{name}\n{state}", "black", FONT)
            picture.paste(Image.fromarray(frames[at]).resize((_SIDE, _SIDE), Image.Resampling.NEAREST), (left, _HEADER))
        pictures.append(picture)
    sample = np.vstack([np.asarray(each) for each in pictures[:: math.ceil(len(pictures) / 6)]])
    palette = Image.fromarray(sample).quantize(128, Image.Quantize.FASTOCTREE)
    return [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures]
