"""A user's own text agents and regularizers: checking them, and playing an agent through our evaluator."""

import contextlib
import copy
import functools
import gc
import inspect
import re
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from unseen.config.custom import blame, is_agent, load_class
from unseen.envs.text_game import TextGame
from unseen.errors import UnseenError
from unseen.text.play import View, Views, shuffled

_ARGUMENTS = {
    "act": ("turn", "rng"),
    "train": ("games", "episodes", "rng"),
    "penalty": ("vectors", "pretrained", "model"),
}


def check_class(source: str, method: str) -> type:
    """The class that `source` names, if we can build it and call its methods."""
    if not isinstance(source, str) or not is_agent(source):
        raise UnseenError(f"'{source}' should be a file and a class in it, such as custom/mine.py:Mine.")
    kind = load_class(source, method)
    _check_methods(kind, source, method)
    return kind


def _check_methods(kind: type, source: str, method: str) -> None:
    _check_call(kind, source, "__init__", ())
    for name in (method, *["train"] * (method == "act" and _trains(kind))):
        takes_self = inspect.isfunction(inspect.getattr_static(kind, name, None))
        _check_call(getattr(kind, name, None), source, name, ["self"] * takes_self + [*_ARGUMENTS[name]])


def _check_call(function: Any, source: str, name: str, arguments: Sequence[str]) -> None:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        expected = ", ".join(["self", *_ARGUMENTS.get(name, ())])
        raise UnseenError(f"{source} should define `{name}({expected})`, with those arguments.") from None


def _trains(kind: type) -> bool:
    """Whether it has a `train` of its own. That of a torch module only sets its mode."""
    return hasattr(kind, "train") and not re.match(r"torch\b", getattr(kind.train, "__module__", ""))


def create(source: str, method: str) -> Any:
    kind = check_class(source, method)
    with blame(source):
        return kind()


class TrainingGame:
    """A training game as a user's agent gets it: turns as a player sees them, within our agents' budget."""

    def __init__(self, game: TextGame, episodes: int, steps: int, order: np.random.Generator) -> None:
        self._game, self._episodes, self._steps, self._order = game, episodes, steps, order
        self._played, self._moves, self._commands = 0, 0, tuple[str, ...]()

    def reset(self) -> View:
        if self._played == self._episodes:
            raise UnseenError(f"a training game may be played {self._episodes} times, as twc.episodes says.")
        turn = shuffled(self._game.reset(), self._order)
        self._played, self._moves, self._commands = self._played + 1, 0, turn.commands
        return View(turn)

    def step(self, choice: int) -> View:
        """Send the command at that index of the last turn's commands. The step limit also ends the episode."""
        if not self._commands:
            raise UnseenError("the episode is over, or has not begun. Call reset() first.")
        turn = shuffled(self._game.step(self._commands[_checked(choice, self._commands)]), self._order)
        self._moves += 1
        if self._moves == self._steps:
            turn = turn._replace(done=True, commands=())
        self._commands = turn.commands
        return View(turn)


class CustomAgent:
    """A user's agent, as `play` takes it. Each episode gets its own copy, so nothing is learned from a test game.

    The copies share the weights of each network that is in eval mode, so a language model is held in memory once.
    """

    one_at_a_time = True  # So that only one copy is alive.

    def __init__(self, agent: Any, seed: int = 0) -> None:
        """`agent` is a FILE.py:CLASS, a class, or an instance. `seed` is for a network that it builds."""
        import torch

        torch.manual_seed(seed)
        self._blame: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
        if isinstance(agent, str):
            self._name, self._blame, self._agent = agent, functools.partial(blame, agent), create(agent, "act")
        elif isinstance(agent, type):
            _check_methods(agent, agent.__name__, "act")
            self._name, self._agent = agent.__name__, agent()
        else:
            self._name, self._agent = type(agent).__name__, agent
            _check_call(getattr(agent, "act", None), self._name, "act", _ARGUMENTS["act"])

    def train(self, games: Sequence[TextGame], episodes: int, steps: int, random: np.random.Generator) -> None:
        if _trains(type(self._agent)):
            order = np.random.default_rng(random.integers(2**63))
            with self._blame():
                self._agent.train([TrainingGame(game, episodes, steps, order) for game in games], episodes, random)

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._copies: dict[int, Any] = {}
        self._shared = _weights_in_eval_mode(self._agent)

    def act(self, views: Views) -> list[int]:
        for place in views.keys() - self._copies.keys():
            try:
                self._copies[place] = copy.deepcopy(self._agent, {id(each): each for each in self._shared})
            except Exception as error:
                raise UnseenError(
                    f"{self._name} cannot be copied for each episode ({error}). "
                    "Keep what cannot be copied in a variable of the module."
                ) from error
        versions = [each._version for each in self._shared]  # PyTorch counts a tensor's changes.
        with self._blame():
            choices = [
                _checked(self._copies[place].act(view, self._random), view.commands) for place, view in views.items()
            ]
        if versions != [each._version for each in self._shared]:
            raise UnseenError(
                f"{self._name} changed the weights of a network in eval mode, which its episodes share. "
                "To learn within an episode, leave that network in training mode until `act` is first called."
            )
        return choices


def _weights_in_eval_mode(agent: Any) -> list[Any]:
    """Of the networks that the agent holds, however deep. Classes, functions and modules are never copied."""
    from torch import nn

    seen, waiting, weights = set[int](), [agent], list[Any]()
    while waiting:
        if id(held := waiting.pop()) in seen or isinstance(held, type | FunctionType | ModuleType):
            continue
        seen.add(id(held))
        if isinstance(held, nn.Module) and not held.training:
            weights += [each for each in held.parameters(recurse=False) if not each.is_inference()]
        waiting += gc.get_referents(held)
    return weights


def _checked(choice: Any, commands: Sequence[str]) -> int:
    if isinstance(choice, bool) or not isinstance(choice, int | np.integer) or not 0 <= choice < len(commands):
        raise UnseenError(
            f"it chose {choice!r}, and should choose an index of turn.commands, from 0 to {len(commands) - 1}."
        )
    return int(choice)
