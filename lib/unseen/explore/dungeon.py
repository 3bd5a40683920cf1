"""Widgets for MiniHack: step through a model's play and attention, after the planner's demonstrations or your own."""

import contextlib
import functools
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import ipywidgets as widgets
import numpy as np
from PIL import Image, ImageDraw

from unseen.analysis.player import Key, legend_html
from unseen.analysis.theme import colour
from unseen.config.seeds import SPLITS
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.explore.maps import Painter, Replay, Scene, replay
from unseen.explore.panel import Action, Panel
from unseen.extras.route_follower import attention as route_attention
from unseen.extras.route_follower.model import RouteFollower
from unseen.in_context.checkpoints import read_config
from unseen.in_context.decoding import agent_of
from unseen.in_context.demonstrations import demonstrations_for, relive
from unseen.in_context.episodes import Episode, digits
from unseen.in_context.minihack.attention import attend
from unseen.in_context.minihack.states import MOVES
from unseen.in_context.model import Policy, Transformer
from unseen.in_context.play import score
from unseen.in_context.task import Task
from unseen.registry import task_named, trained_model

_LEVELS = SPLITS["validation"]  # So that looking tunes nothing on the test levels.
_ARROWS = "↑→↓←↗↘↙↖"  # In the order of MOVES, as are their keys.
_MOVE_KEYS = "ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft", "e", "c", "z", "q"
_STAIRS = "Find the stairs down, which are green."
_MEMENTO = "Walk into the grid bug to kill it. The first room's monster tells its fork, and the others are traps."
_CELL, _MOST_STEPS = 18, 400
_SHOWN, _ATTENTION = Key("demonstrated path", "#888888", is_round=True), Key("attention", "#f0c000", is_round=True)


class Watched:
    """A model's episode after some demonstrations, with its attention on them."""

    def __init__(
        self, model: Policy, name: str, task: Task, level: int, shown: Sequence[Episode], sticky: float
    ) -> None:
        (row,) = score(agent_of(model), task, {level: list(shown)}, 1, sticky, 0, _MOST_STEPS)
        played = relive(task, level, row["executed"], row["chosen"])
        # (steps, heads, steps shown): the attention on each demonstrated step.
        self.heat = _attention(model, shown, played)[..., : sum(map(len, shown))].swapaxes(0, 1)
        *self.shown, self.played = (replay(task.name, level, each.steps["executed"]) for each in (*shown, played))
        self._scene, self._colour = Scene([*self.shown, self.played]), colour(name)
        self._painter = Painter([self._scene], _CELL)
        marks = [Key(name, self._colour, is_round=True), *([_SHOWN, _ATTENTION] if shown else [])]
        self.legend = [*marks, *self._painter.legend]

    def picture(self, step: int) -> Image.Image:
        """The map as the agent knows it. A disc's area is the most that any head gives to that demonstrated cell."""
        image = self._painter.draw(self._scene, self.played, step, self._colour).convert("RGB")
        pen, centres = ImageDraw.Draw(image, "RGBA"), functools.partial(self._painter.centres, self._scene)
        for each in self.shown:
            pen.line((centres(each.places) + 3).ravel().tolist(), _SHOWN.colour, 1)
        if self.shown and step < len(self.heat):
            cells, which = np.unique(np.concatenate([s.places[:-1] for s in self.shown]), axis=0, return_inverse=True)
            weights = np.max([np.bincount(which.ravel(), head) for head in self.heat[step]], axis=0)
            for centre, weight in zip(centres(cells).tolist(), weights.tolist(), strict=True):
                if weight > 0.01:
                    pen.circle(centre, 0.8 * _CELL * weight**0.5, f"{_ATTENTION.colour}c0")
            pen.circle(centres(self.played.places[step]).tolist(), 0.3 * _CELL, self._colour, "white")
        return image


def _attention(model: Policy, shown: Sequence[Episode], played: Episode) -> np.ndarray:
    if isinstance(model, RouteFollower):
        return route_attention.attend(model, shown, played)
    if type(model) is Transformer:
        return attend(model, shown, played)
    raise UnseenError("only `transformer`, `paper`, `unseen` and their controls can show their attention.")


class _Stage(Panel):
    """A choice of task and level, and a slider over the model's episode there."""

    def __init__(
        self, checkpoint: Path, tasks: Sequence[str], sticky: float, keys: Mapping[str, Action], takes_focus: bool
    ) -> None:
        super().__init__(keys, takes_focus=takes_focus)
        self._model = trained_model(checkpoint).load()
        self._name, self._sticky = read_config(checkpoint)["agent"], sticky
        self.watched: Watched | None = None
        self.task = widgets.Dropdown(options=[(short_name(each), each) for each in tasks], description="task")
        self.level = widgets.BoundedIntText(0, min=0, max=len(_LEVELS) - 1, description="level")
        self.step, self.note = widgets.IntSlider(description="step", max=0), widgets.HTML()
        self.picture = widgets.Image(layout={"object_fit": "contain", "align_self": "flex-start"})
        self.legend, self._player = widgets.HTML(), widgets.Play(interval=150, max=0, show_repeat=False)
        self._timeline = widgets.HBox([self._player, self.step])
        # Linked in the browser: through a busy kernel, late echoes would pull the slider back.
        widgets.jslink((self._player, "value"), (self.step, "value"))
        self._on_change(self._draw, self.step)

    def _clear(self, note: str = "") -> None:
        self.watched, self._player.playing, self.note.value, self.legend.value = None, False, note, ""
        self._timeline.layout.display = self.picture.layout.display = "none"

    def _watch(self, shown: Sequence[Episode]) -> None:
        level = _LEVELS[self.level.value]
        watched = Watched(self._model, self._name, task_named(self.task.value), level, shown, self._sticky)
        played, self.step.value, self._player.value = watched.played, 0, 0
        self.watched, self._timeline.layout.display = watched, "flex"
        self.step.max = self._player.max = len(played)
        ending = "solved the level" if played.success else played.ending or "was stopped"
        self.note.value = f"The model {ending} after {len(played)} steps, with a return of {played.reward:z.2f}."
        self.legend.value = legend_html(watched.legend)
        self._draw()

    def _draw(self) -> None:
        if self.watched:
            self._show(self.watched.picture(self.step.value))

    def _show(self, image: Image.Image) -> None:
        image.save(buffer := io.BytesIO(), "png", compress_level=1)
        self.picture.value, self.picture.layout.display = buffer.getvalue(), "block"


class Viewer(_Stage):
    """The model plays after the planner's demonstrations. The left and right keys step through its episode."""

    def __init__(self, checkpoint: Path, tasks: Sequence[str], sticky: float) -> None:
        keys = {"ArrowLeft": lambda: self._seek(-1), "ArrowRight": lambda: self._seek(1)}
        super().__init__(checkpoint, tasks, sticky, keys, takes_focus=False)
        self.shots = widgets.IntSlider(1, 0, 7, description="shots", continuous_update=False)
        choices = self.task, self.level, self.shots
        self._lay_out(*choices, self.error, self.note, self._timeline, self.picture, self.legend)
        self._on_change(self._play, *choices)
        self.attempt(self._play)

    def _seek(self, steps: int) -> None:
        if not self.watched:
            self._play()  # It could not play, and says why again.
            return
        self._player.playing = False
        self.step.value += steps

    def _play(self) -> None:
        self._clear("The model is playing…")
        task, level = self.task.value, _LEVELS[self.level.value]
        try:
            self._watch(demonstrations_for(task_named(task), [level], self.shots.value, self._sticky, 0)[level])
        except Exception:
            self._clear()
            raise


class Recorder(_Stage):
    """You play without stickiness. When you solve the level, the model is shown your episode."""

    def __init__(self, checkpoint: Path, tasks: Sequence[str], sticky: float) -> None:
        keys = {key: functools.partial(self._move, move) for move, key in enumerate(_MOVE_KEYS)}
        super().__init__(checkpoint, tasks, sticky, {**keys, "r": self._start}, takes_focus=True)
        narrow = {"width": "44px"}
        self.moves = [self._button(arrow, key, layout=narrow) for arrow, key in zip(_ARROWS, _MOVE_KEYS, strict=True)]
        self.again = self._button("↺", "r", tooltip="Start again", layout=narrow)
        pad = [self.moves[MOVES.index((x, y))] if x or y else self.again for y in (-1, 0, 1) for x in (-1, 0, 1)]
        arrows = widgets.GridBox(pad, layout={"grid_template_columns": "repeat(3, 48px)"})
        self._lay_out(self.task, self.level, arrows, self.error, self.note, self._timeline, self.picture, self.legend)
        self._game = contextlib.ExitStack()
        self._on_change(self._start, self.task, self.level)
        self.attempt(self._start)

    def _start(self) -> None:
        self._clear()
        self._game.close()
        self._mine: Replay | None = None
        self._taken: list[int] = []
        task, level = self.task.value, _LEVELS[self.level.value]
        self._env = self._game.enter_context(task_named(task).make(0.0))
        self._mine = Replay(task, level, self._env.reset(seed=level)[0])
        self._update(self._mine)

    def _move(self, move: int) -> None:
        if (mine := self._mine) is None:
            self._start()  # It could not start, and says why again.
        elif not mine.ending:
            self._taken.append(move)
            mine.add(move, self._env.step(move))
            self._update(mine)
        elif mine.success and not self.watched:
            self._update(mine)  # Likewise, the model could not play.

    def _update(self, mine: Replay) -> None:
        for button in self.moves:
            button.disabled = bool(mine.ending)
        painter = Painter([scene := Scene([mine])], _CELL)
        self._show(painter.draw(scene, mine, len(mine), "#000000"))
        self.legend.value = legend_html([Key("you", "#000000", is_round=True), *painter.legend])
        if not mine.ending:
            self.note.value = f"{_MEMENTO if 'Memento' in mine.task else _STAIRS} Steps taken: {len(mine)}."
        elif not mine.success:
            self.note.value = f"You {mine.ending} after {len(mine)} steps. Press R to start again."
        else:
            self.note.value = "You solved the level. Now the model plays it."
            self._watch([relive(task_named(mine.task), mine.level, digits(self._taken), digits(self._taken))])
