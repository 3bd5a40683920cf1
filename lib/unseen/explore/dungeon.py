"""One episode of our MiniHack model, drawn step by step with what it attends to."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from unseen.analysis.theme import AGENTS
from unseen.config.workspace import Workspace
from unseen.explore.replays import COLOURS, GROUND, Replay, replay
from unseen.in_context.checkpoints import load_checkpoint
from unseen.in_context.demonstrations import relive
from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import agent_of, digits
from unseen.in_context.expert import terrain
from unseen.in_context.headline.data import collect_training_set
from unseen.in_context.headline.learners import train_ours
from unseen.in_context.minihack.attention import attend
from unseen.in_context.models.transformer import Policy
from unseen.in_context.rollouts import Trial, play

_CELL, _MOST_STEPS = 16, 400
_PALETTE = np.array(
    [ImageColor.getrgb("white" if kind == terrain.BLANK else COLOURS.get(kind, GROUND)) for kind in range(256)],
    np.uint8,
)


def trained_model(workspace: Workspace) -> Policy:
    """The headline's `unseen`. If it is missing it is trained, and `dvc repro` later finds that work done."""
    collect_training_set(workspace)
    return load_checkpoint(train_ours(workspace))


@dataclass(frozen=True)
class Watched:
    shown: list[Replay]
    played: Replay
    heat: np.ndarray  # (steps, heads, steps shown): the attention on each demonstrated step.

    @classmethod
    def play(cls, model: Policy, task: str, level: int, shown: Sequence[Episode], sticky: float) -> Self:
        (outcome,) = play(agent_of(model), task, [Trial(level, 0, shown)], sticky, 0, _MOST_STEPS)
        played = relive(task, level, digits(outcome.executed), digits(outcome.chosen))
        heat = attend(model, shown, played)[..., : sum(map(len, shown))].swapaxes(0, 1)
        *replays, last = (replay(task, level, digits(each.steps["executed"])) for each in (*shown, played))
        return cls(replays, last, heat)

    def picture(self, step: int) -> bytes:
        """The map as the agent knows it. A disc's area is the most that any head gives to that demonstrated cell."""
        image = draw_map(self.played.maps[step])
        pen = ImageDraw.Draw(image, "RGBA")
        for each in self.shown:
            pen.line(_centres(each.places).ravel().tolist(), "#00000060", 1)
        if self.shown and step < len(self.heat):
            cells, which = np.unique(np.concatenate([s.places[:-1] for s in self.shown]), axis=0, return_inverse=True)
            weights = np.max([np.bincount(which.ravel(), head) for head in self.heat[step]], axis=0)
            for centre, weight in zip(_centres(cells).tolist(), weights.tolist(), strict=True):
                if weight > 0.01:
                    pen.circle(centre, 0.8 * _CELL * weight**0.5, "#E69F00C0")
        draw_player(image, self.played.places[: step + 1])
        everything = [*self.shown, self.played]
        return as_png(image, np.any([(each.maps != terrain.BLANK).any(axis=0) for each in everything], axis=0))


def draw_map(kinds: np.ndarray) -> Image.Image:
    return Image.fromarray(_PALETTE[kinds].repeat(_CELL, 0).repeat(_CELL, 1))


def draw_player(image: Image.Image, trail: np.ndarray) -> None:
    pen, points, colour = ImageDraw.Draw(image), _centres(trail), AGENTS["unseen"][1]
    pen.line([*points[0].tolist(), *points.ravel().tolist()], colour, 2)
    pen.circle(points[-1].tolist(), _CELL // 4, colour)


def as_png(image: Image.Image, known: np.ndarray) -> bytes:
    """Cut down to the known cells, with a margin."""
    rows, columns = np.nonzero(known)
    box = np.array([columns.min() - 1, rows.min() - 1, columns.max() + 2, rows.max() + 2]) * _CELL
    image.crop(tuple(box.clip(0, image.size * 2).tolist())).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def _centres(places: np.ndarray) -> np.ndarray:
    return places * _CELL + _CELL // 2
