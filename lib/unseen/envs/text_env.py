"""A text game as a Gymnasium environment, and the game that a name stands for."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from unseen.config.custom import locate
from unseen.config.story_files import is_story_file
from unseen.envs.downloads import data_root
from unseen.envs.jericho.game import Interpreter, JerichoGame
from unseen.envs.jericho.stories import FILES, PRACTICE, STORIES, practice_story
from unseen.envs.text_game import TextGame, Turn
from unseen.envs.twc.benchmark import BENCHMARK
from unseen.envs.twc.house import read_house
from unseen.envs.twc.simulator import Simulator
from unseen.errors import UnseenError, suggest

_TWC = re.compile(r"twc-(easy|medium|hard)-(train|valid|test)-([0-4])")
_CHARACTERS = frozenset(bytes(range(32, 256)).decode("cp1252", "replace"))  # Those that the Z-machine prints.
_LONGEST_TEXT, _LONGEST_COMMAND = 20_000, 190  # Characters. Jericho reads no more of a command.
_SEEDS = 2**30  # Jericho's seed is a C int.
_REFUSAL = "You cannot do that now."


def twc_games(difficulty: str, split: str) -> list[Simulator]:
    """The benchmark's five, in the order of their files' names. They are downloaded if they are missing."""
    BENCHMARK.provide(folder := BENCHMARK.folder(data_root()))
    names = sorted(name for name in BENCHMARK.checksums if name.startswith(f"{difficulty}/{split}/"))
    return [Simulator(read_house(folder / name)) for name in names]


class NamedGame:
    """The game that a name or a story's path stands for. A story has a process of its own, until it is closed."""

    def __init__(self, name: str) -> None:
        self.difficulty = ""  # Only a game of TextWorld Commonsense has one.
        self._resources = contextlib.ExitStack()
        self.with_seed: Callable[[int], TextGame]  # The seed decides the game's random events.
        if parts := _TWC.fullmatch(name.lower()):
            self.difficulty, simulator = parts[1], twc_games(parts[1], parts[2])[int(parts[3])]
            self.with_seed = lambda seed: simulator
        else:
            interpreter = self._resources.enter_context(contextlib.closing(Interpreter(_story(name))))
            self.with_seed = lambda seed: JerichoGame(interpreter, seed % _SEEDS)

    def close(self) -> None:
        self._resources.close()


def _story(name: str) -> Path:
    if is_story_file(name):
        if not (path := locate(name)).is_file():
            raise UnseenError(f"{path} is not a file.")
        return path.resolve()
    if name.lower() in FILES:
        STORIES.provide(folder := STORIES.folder(data_root()))
        return folder / FILES[name.lower()]
    if name.lower() in PRACTICE:
        return practice_story(name.lower(), data_root() / ".cache")
    if name.lower().startswith("twc"):
        raise UnseenError(
            f"'{name}' is not a game of TextWorld Commonsense. Write it as twc-medium-test-0: easy, medium or hard; "
            "then train, valid or test; then a number from 0 to 4."
        )
    advice = suggest(name, [*FILES, *PRACTICE, "twc-medium-test-0"])
    raise UnseenError(f"'{name}' is neither a known text game nor the path of a story, such as zork2.z5. {advice}")


class Commands(gym.spaces.Text):
    """Any line of text. A sample is one of the commands that are admissible now."""

    def __init__(self) -> None:
        super().__init__(_LONGEST_COMMAND, min_length=0, charset=_CHARACTERS)
        self.admissible: tuple[str, ...] = ()

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        if mask is not None or probability is not None:
            return super().sample(mask, probability)
        return str(self.np_random.choice(self.admissible or ("look",)))


class TextEnv(gym.Env[str, str]):
    """An action is a command, an observation is the game's answer, and a reward is the change in its score."""

    def __init__(self, name: str, sticky: float = 0.0) -> None:
        if sticky:
            raise UnseenError(f"'{name}' is a text game, which has no sticky actions. Leave `sticky` at 0.")
        self._named, self._commands = NamedGame(name), Commands()
        self.action_space = self._commands
        self.observation_space = gym.spaces.Text(_LONGEST_TEXT, min_length=0, charset=_CHARACTERS)
        self._turn: Turn | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        super().reset(seed=seed)
        self._game = self._named.with_seed(int(self.np_random.integers(_SEEDS)) if seed is None else seed)
        self._moves = 0
        return self._show(self._game.reset())

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if not isinstance(action, str):
            raise UnseenError(f"an action is a command, such as one of info['admissible_commands'], not {action!r}.")
        if self._turn is None or self._turn.done:
            raise UnseenError("the episode is over, or has not begun. Call reset() first.")
        command = " ".join(
            action.replace("\\", " ").split()
        )  # The interpreter takes a backslash as an order to itself.
        self._moves += 1
        if not self._named.difficulty:
            turn = self._game.step(command)
        elif known := [each for each in self._turn.commands if each.lower() == command.lower()]:
            turn = self._game.step(known[0])
        else:  # The simulator has no parser.
            turn = self._turn._replace(observation=_REFUSAL, reward=0)
        observation, info = self._show(turn)
        return observation, float(turn.reward), turn.done, False, info

    def close(self) -> None:
        self._named.close()

    def _show(self, turn: Turn) -> tuple[str, dict[str, Any]]:
        self._turn, self._commands.admissible = turn, turn.commands
        return turn.observation, {
            "admissible_commands": list(turn.commands),
            "description": turn.description,
            "inventory": turn.inventory,
            "score": self._game.score,
            "max_score": self._game.max_score,
            "moves": self._moves,
            "success": self._game.score >= self._game.max_score,
        }
