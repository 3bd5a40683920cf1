"""Widgets for MiniHack: step through our model's play and attention, after the planner's demonstrations or your own."""

import html
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import ipywidgets as widgets
import numpy as np
from PIL import Image, ImageColor, ImageDraw

from unseen.analysis.theme import AGENTS
from unseen.config.schema import SPLITS
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.explore.replays import COLOURS, GROUND, Replay, replay
from unseen.in_context import terrain
from unseen.in_context.checkpoints import load_checkpoint
from unseen.in_context.demonstrations import relive
from unseen.in_context.episodes import MOVES, Episode
from unseen.in_context.evaluation import agent_of, demonstrations_for, digits
from unseen.in_context.headline import checkpoint_path, collect_training_set
from unseen.in_context.minihack.attention import attend
from unseen.in_context.models.transformer import Policy
from unseen.in_context.rollouts import Trial, play
from unseen.in_context.training import TrainingRun, train_runs

_LEVELS = SPLITS["validation"]  # So that looking tunes nothing on the test levels.
_ARROWS = "↑→↓←↗↘↙↖"  # In the order of MOVES.
_CELL, _MOST_STEPS = 16, 400
_PALETTE = np.array(
    [ImageColor.getrgb("white" if kind == terrain.BLANK else COLOURS.get(kind, GROUND)) for kind in range(256)],
    np.uint8,
)


def trained_model(workspace: Workspace) -> Policy:
    """The headline's `unseen`. If it is missing, it is trained."""
    seed, dataset = workspace.params.seeds[0], collect_training_set(workspace)
    run = TrainingRun("unseen", workspace.params.headline.unseen, False, seed, (dataset.path,))
    train_runs("train", {(path := checkpoint_path(workspace, "unseen", seed)): run}, workspace.executor)
    return load_checkpoint(path)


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
        image = _draw_map(self.played.maps[step])
        pen = ImageDraw.Draw(image, "RGBA")
        for each in self.shown:
            pen.line(_centres(each.places).ravel().tolist(), "#00000060", 1)
        if self.shown and step < len(self.heat):
            cells, which = np.unique(np.concatenate([s.places[:-1] for s in self.shown]), axis=0, return_inverse=True)
            weights = np.max([np.bincount(which.ravel(), head) for head in self.heat[step]], axis=0)
            for centre, weight in zip(_centres(cells).tolist(), weights.tolist(), strict=True):
                if weight > 0.01:
                    pen.circle(centre, 0.8 * _CELL * weight**0.5, "#E69F00C0")
        _draw_player(image, self.played.places[: step + 1])
        everything = [*self.shown, self.played]
        return _as_png(image, np.any([(each.maps != terrain.BLANK).any(axis=0) for each in everything], axis=0))


def _draw_map(kinds: np.ndarray) -> Image.Image:
    return Image.fromarray(_PALETTE[kinds].repeat(_CELL, 0).repeat(_CELL, 1))


def _draw_player(image: Image.Image, trail: np.ndarray) -> None:
    pen, points, colour = ImageDraw.Draw(image), _centres(trail), AGENTS["unseen"][1]
    pen.line([*points[0].tolist(), *points.ravel().tolist()], colour, 2)
    pen.circle(points[-1].tolist(), _CELL // 4, colour)


def _as_png(image: Image.Image, known: np.ndarray) -> bytes:
    """Cut down to the known cells, with a margin."""
    rows, columns = np.nonzero(known)
    box = np.array([columns.min() - 1, rows.min() - 1, columns.max() + 2, rows.max() + 2]) * _CELL
    image.crop(tuple(box.clip(0, image.size * 2).tolist())).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def _centres(places: np.ndarray) -> np.ndarray:
    return places * _CELL + _CELL // 2


class _Stage(widgets.VBox):
    """A choice of task and level, and a slider over the model's episode there."""

    def __init__(self, model: Policy, tasks: Sequence[str], sticky: float) -> None:
        super().__init__()
        self._model, self._sticky = model, sticky
        self.watched: Watched | None = None
        self.task = widgets.Dropdown(options=[(short_name(each), each) for each in tasks], description="task")
        self.level = widgets.BoundedIntText(0, min=0, max=len(_LEVELS) - 1, description="level")
        self.step, self.note = widgets.IntSlider(description="step", max=0), widgets.HTML()
        self.picture = widgets.Image(layout={"object_fit": "contain", "align_self": "flex-start"})
        self._player = widgets.Play(interval=150, max=0)
        self._timeline = widgets.HBox([self._player, self.step])
        widgets.link((self._player, "value"), (self.step, "value"))
        self.step.observe(self._draw, "value")

    def _watch(self, shown: Sequence[Episode]) -> None:
        self.watched = Watched.play(self._model, self.task.value, _LEVELS[self.level.value], shown, self._sticky)
        played, self.step.value = self.watched.played, 0
        self.step.max = self._player.max = len(played.maps) - 1
        ending = "reached the stairs" if played.success else "failed"
        self.note.value = f"The model {ending} after {self.step.max} steps, with a return of {played.reward:.2f}."
        self._draw()

    def _draw(self, _: object = None) -> None:
        if self.watched:
            self.picture.value = self.watched.picture(self.step.value)


class Viewer(_Stage):
    def __init__(self, model: Policy, tasks: Sequence[str], sticky: float) -> None:
        super().__init__(model, tasks, sticky)
        self.shots = widgets.IntSlider(1, 0, 7, description="shown", continuous_update=False)
        self.children = self.task, self.level, self.shots, self.note, self._timeline, self.picture
        for control in self.children[:3]:
            control.observe(self._play, "value")
        self._play()

    def _play(self, _: object = None) -> None:
        level, self.note.value = _LEVELS[self.level.value], "Playing..."
        try:
            shown = demonstrations_for(self.task.value, range(level, level + 1), self.shots.value, self._sticky, 0)
            self._watch(shown[level])
        except UnseenError as error:
            self.watched, self.picture.value, self.note.value = None, b"", html.escape(str(error))


class Recorder(_Stage):
    """You play without stickiness. When you reach the stairs, the model is shown your episode."""

    def __init__(self, model: Policy, tasks: Sequence[str], sticky: float) -> None:
        super().__init__(model, tasks, sticky)
        self.moves = [widgets.Button(description=arrow, layout={"width": "44px"}) for arrow in _ARROWS]
        self.again = widgets.Button(description="↺", tooltip="Start again", layout={"width": "44px"})
        pad = [self.moves[MOVES.index((x, y))] if x or y else self.again for y in (-1, 0, 1) for x in (-1, 0, 1)]
        arrows = widgets.GridBox(pad, layout={"grid_template_columns": "repeat(3, 48px)"})
        self.children = self.task, self.level, arrows, self.note, self._timeline, self.picture
        for button in self.moves:
            button.on_click(self._move)
        self.again.on_click(self._start)
        for control in (self.task, self.level):
            control.observe(self._start, "value")
        self._start()

    def _start(self, _: object = None) -> None:
        self.watched, self._actions = None, ""
        self._show()

    def _move(self, button: widgets.Button) -> None:
        if not button.disabled:
            self._actions += str(self.moves.index(button))
            self._show()

    def _show(self) -> None:
        task, level = self.task.value, _LEVELS[self.level.value]
        mine = replay(task, level, self._actions)
        for button in self.moves:
            button.disabled = mine.ended
        self._timeline.layout.display = "flex" if mine.success else "none"
        if mine.success:
            self._watch([relive(task, level, self._actions, self._actions)])
            return
        _draw_player(image := _draw_map(mine.maps[-1]), mine.places)
        self.picture.value = _as_png(image, np.any(mine.maps != terrain.BLANK, axis=0))
        going = f"Find the green stairs. You have taken {len(self._actions)} steps."
        self.note.value = "The episode ended before the stairs. Press ↺." if mine.ended else going
