"""The commands of a game that tw-make made, from the rules that it stores beside the story."""

from collections import OrderedDict
from pathlib import Path
from typing import Any

from unseen.errors import UnseenError, brief

_KEPT = 2000  # States. One that is forgotten is played again from the start.


class AdmissibleCommands:
    """Those that TextWorld itself offers. It follows the game's logic, as the story does."""

    def __init__(self, rules: Path) -> None:
        from textworld import Game
        from textworld.generator.inform7 import Inform7Game

        try:
            self._game = Game.load(str(rules))
        except Exception as error:
            raise UnseenError(f"{rules} is not the file that tw-make wrote ({brief(error)}).") from None
        self._inform = Inform7Game(self._game)
        self._known: OrderedDict[tuple[str, ...], tuple[Any, dict[str, Any]]] = OrderedDict()

    def after(self, played: tuple[str, ...]) -> list[str]:
        known = next((end for end in range(len(played), -1, -1) if played[:end] in self._known), None)
        state, actions = self._offered(self._game.world.state) if known is None else self._known[played[:known]]
        for command in played[known:]:
            if command in actions:
                (state := state.copy()).apply(actions[command])
                state, actions = self._offered(state)
        self._known[played] = state, actions
        if len(self._known) > _KEPT:
            self._known.popitem(last=False)
        return sorted(actions)

    def _offered(self, state: Any) -> tuple[Any, dict[str, Any]]:
        base = self._game.kb
        actions = list(state.all_applicable_actions(base.rules.values(), base.types.constants_mapping))
        return state, dict(zip(self._inform.gen_commands_from_actions(actions), actions, strict=True))
