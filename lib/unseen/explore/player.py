"""Widgets for MiniHack: step through the model's play, after the planner's demonstrations or your own."""

import html
from collections.abc import Sequence

import ipywidgets as widgets
import numpy as np

from unseen.config.schema import SPLITS
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.explore.dungeon import Watched, as_png, draw_map, draw_player
from unseen.explore.replays import replay
from unseen.in_context.demonstrations import relive
from unseen.in_context.episodes import MOVES, Episode
from unseen.in_context.evaluation import demonstrations_for
from unseen.in_context.expert import terrain
from unseen.in_context.models.transformer import Policy

_LEVELS = SPLITS["validation"]  # So that looking tunes nothing on the test levels.
_ARROWS = "↑→↓←↗↘↙↖"  # In the order of MOVES.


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
        draw_player(image := draw_map(mine.maps[-1]), mine.places)
        self.picture.value = as_png(image, np.any(mine.maps != terrain.BLANK, axis=0))
        going = f"Find the green stairs. You have taken {len(self._actions)} steps."
        self.note.value = "The episode ended before the stairs. Press ↺." if mine.ended else going
