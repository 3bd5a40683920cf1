"""TWC games in TextWorld itself: compiled by Inform 7, and played by a Z-machine."""

import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from unseen.envs.text_game import Turn
from unseen.envs.twc.house import MEND, read_house
from unseen.envs.twc.simulator import Simulator
from unseen.errors import UnseenError
from unseen.files import atomic, checksum


class Interpreter:
    def __init__(self, definition: Path, cache: Path) -> None:
        import textworld

        wanted = textworld.EnvInfos(admissible_commands=True, description=True, inventory=True, objective=True)
        with warnings.catch_warnings(action="ignore"):  # Jericho warns of any story that it has no notes on.
            self._env = textworld.start(str(compile_game(definition, cache)), wanted)
        self.max_score = len(read_house(definition).goals)

    def reset(self) -> Turn:
        self.score, state = 0, self._env.reset()
        return _turn(state, state.feedback[state.feedback.index(state.objective[:20]) :], 0, False)

    def step(self, command: str) -> Turn:
        state, score, done = self._env.step(command)
        reward, self.score = score - self.score, score
        return _turn(state, state.feedback, reward, done)


def _turn(state: Any, feedback: str, reward: int, done: bool) -> Turn:
    """Without the prompt, the status line, the closing menu, the layout, and the parser's "(the desk)"."""
    answer = feedback.rpartition("\n>")[0].partition("Would you like to RESTART")[0]
    answer = re.sub(r"^(\s*\([^)]*\))+", "", answer)
    texts = (" ".join(text.split()) for text in (answer, state.description, state.inventory))
    return Turn(next(texts), next(texts), next(texts), () if done else tuple(state.admissible_commands), reward, done)


def compile_game(definition: Path, cache: Path) -> Path:
    """The story file. TextWorld no longer plays the benchmark's own, so it is compiled from the JSON, once."""
    import textworld

    read_house(definition)
    folder = cache / "stories" / checksum(definition)[:16]
    if not folder.exists():
        with atomic(folder) as scratch, tempfile.TemporaryDirectory() as plain:
            options = textworld.GameOptions()
            options.path = str(Path(plain) / "game.z8")
            try:
                textworld.generator.compile_game(textworld.Game.load(str(definition)), options)
            except Exception as error:
                raise UnseenError(f"TextWorld cannot compile {definition} ({str(error)[:300]}). {MEND}") from None
            scratch.mkdir()
            for name in ("game.z8", "game.json"):
                (scratch / name).write_bytes((Path(plain) / name).read_bytes())
    return folder / "game.z8"


def check_simulator(definition: Path, cache: Path, steps: int, random: np.random.Generator) -> None:
    """Play at random in both engines, and stop at the first turn on which they differ."""
    engines = Interpreter(definition, cache), Simulator(read_house(definition))
    played: list[str] = []
    for _ in range(steps):
        theirs, ours = (game.step(played[-1]) if played else game.reset() for game in engines)
        for field, expected, found in zip(Turn._fields, theirs, ours, strict=True):
            if expected != found:
                raise UnseenError(
                    f"the simulator departs from TextWorld in {definition}, after {played[-5:]}: the {field} is "
                    f"{found!r}, not {expected!r}. Set `twc.games.engine: textworld` in params.yaml."
                )
        played = [] if ours.done else [*played, ours.commands[random.integers(len(ours.commands))]]
