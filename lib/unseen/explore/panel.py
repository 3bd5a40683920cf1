"""What every widget shares: keys that work in JupyterLab, and errors that show in the widget."""

import html
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import torch
import traitlets

from unseen.errors import UnseenError, brief

Action = Callable[[], object]


def use_one_thread() -> None:
    """PyTorch's threads wait for each other, so they crawl while a stage has the cores."""
    torch.set_num_threads(1)


class _Keyboard(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _css = ".unseen-panel { padding: 4px } .unseen-panel:focus { outline: 2px solid #0072b2; outline-offset: -2px }"
    presses = traitlets.List(traitlets.Unicode()).tag(sync=True)
    single = traitlets.List(traitlets.Unicode()).tag(sync=True)
    takes_focus = traitlets.Bool(False).tag(sync=True)


class Panel(widgets.VBox):
    """JupyterLab sends a callback's error to a log that nobody opens, so every callback goes through `attempt`."""

    def __init__(self, keys: Mapping[str, Action], single: Collection[str] = (), takes_focus: bool = False) -> None:
        """`keys` are named as the browser names them. One in `single` acts once for a double click or a long press."""
        super().__init__()
        use_one_thread()
        self.add_class("unseen-panel")
        self._actions, self.error = keys, widgets.HTML()
        self._keyboard = _Keyboard(presses=list(keys), single=list(single), takes_focus=takes_focus)
        self._keyboard.on_msg(self._pressed)

    def attempt(self, action: Action) -> None:
        try:
            action()
            self.error.value = ""
        except Exception as error:
            said = html.escape(str(error) if isinstance(error, UnseenError) else brief(error))
            self.error.value = f'<p role="alert" style="color: var(--jp-error-color1); line-height: 1.4">{said}</p>'

    def _lay_out(self, *children: widgets.Widget) -> None:
        self.children = self._keyboard, *children

    def _on_change(self, action: Action, *controls: widgets.Widget) -> None:
        for control in controls:
            control.observe(lambda _: self.attempt(action), "value")

    def _button(self, text: str, key: str, **options: Any) -> widgets.Button:
        """It does what that key does."""
        button = widgets.Button(description=text, **options).add_class(f"unseen-key-{key}")
        button.on_click(lambda _: self.attempt(self._actions[key]))
        return button

    def _choose(self, index: int) -> None:
        """For a panel with a list: the row that was selected as a key went down, which the list may report later."""

    def _pressed(self, _: object, message: dict[str, Any], buffers: object) -> None:
        def act() -> None:
            if message["choice"] is not None:
                self._choose(message["choice"])
            self._actions[message["key"]]()

        try:
            self.attempt(act)
        finally:
            self._keyboard.send({})
