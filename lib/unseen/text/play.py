"""What a text agent sees, the one loop that plays and scores any agent, and the agents that need no training."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from unseen.config.seeds import generator
from unseen.envs.text_game import TextGame, Turn

Perturb = Callable[[str], str]
Text = tuple[str, ...]

# A cut before each item of a list keeps the phrases few, however the things are shuffled.
_CUT = re.compile(r"[.!?:,]+(?: |$)(?:and )?| (?:and )?(?=(?:an?|some) )|-= | =- ?")


@functools.lru_cache(maxsize=20_000)
def phrases_of(text: str, limit: int | None = None) -> Text:
    """The first `limit` sentences, clauses and listed items of `text`."""
    return tuple(itertools.islice(filter(None, _pieces(text)), limit)) or (text,)


def _pieces(text: str) -> Iterator[str]:
    """As `_CUT.split`, but it stops when the reader does: a room's description is long."""
    start = 0
    for cut in _CUT.finditer(text):
        yield text[start : cut.start()]
        start = cut.end()
    yield text[start:]


class View:
    """A turn as an agent reads it, perhaps perturbed. The game gets the original of the command that it picks."""

    def __init__(self, turn: Turn, perturb: Perturb | None = None) -> None:
        self._turn, self._perturb = turn, perturb
        self.reward, self.done = turn.reward, turn.done
        self.commands = self._perturbed(turn.commands)

    @property
    def observation(self) -> str:
        """The game's answer to the last command."""
        return self._whole(self._turn.observation)

    @property
    def description(self) -> str:
        """Of the room."""
        return self._whole(self._turn.description)

    @property
    def inventory(self) -> str:
        return self._whole(self._turn.inventory)

    def texts(self, limit: int) -> list[Text]:
        """The observation and the room's description, each up to `limit` phrases, and the whole inventory."""
        turn = self._turn
        texts = phrases_of(turn.observation, limit), phrases_of(turn.description, limit), phrases_of(turn.inventory)
        return [self._perturbed(text) for text in texts]

    def _whole(self, text: str) -> str:
        """It is perturbed only when it is read, because paraphrasing a long description is slow."""
        if not (self._perturb and text):
            return text
        return " ".join(f"{phrase.rstrip('.')}." for phrase in self._perturbed(phrases_of(text)))

    def _perturbed(self, phrases: Text) -> Text:
        return tuple(map(self._perturb, phrases)) if self._perturb else phrases


Views = dict[int, View]  # By the game's place in the batch.


def shuffled(turn: Turn, random: np.random.Generator) -> Turn:
    """In the game's alphabetical order, a command's place would give away its verb, however it is perturbed."""
    commands = list(turn.commands)
    random.shuffle(commands)
    return turn._replace(commands=tuple(commands))


class Agent(Protocol):
    def start(self, random: np.random.Generator) -> None:
        """Forget the last episodes."""

    def act(self, views: Views) -> list[int]:
        """For each game still running, the place of a command in its view."""
        ...


@dataclass(frozen=True)
class Outcome:
    score: float  # As a share of the maximum.
    points: int
    moves: int


def play(
    agent: Agent,
    games: Sequence[TextGame],
    steps: int,
    random: np.random.Generator,
    perturb: Perturb | None = None,
    watch: Callable[[Views, list[int], Views], None] | None = None,
) -> list[Outcome]:
    """One episode of each game. `watch` is told each step's views, choices and next views."""
    order = np.random.default_rng(random.integers(2**63))
    agent.start(random)
    turns = [shuffled(game.reset(), order) for game in games]
    views = {place: View(turn, perturb) for place, turn in enumerate(turns)}
    moves = [0] * len(games)
    while views and max(moves) < steps:
        choices, after = agent.act(views), {}
        for place, choice in zip(views, choices, strict=True):
            turns[place] = shuffled(games[place].step(turns[place].commands[choice]), order)
            after[place] = View(turns[place], perturb)
            moves[place] += 1
        if watch:
            watch(views, choices, after)
        views = {place: view for place, view in after.items() if not view.done}
    return [Outcome(game.score / game.max_score, game.score, count) for game, count in zip(games, moves, strict=True)]


def evaluate(
    agent: Agent, games: Sequence[TextGame], steps: int, seed: int, perturb: Perturb | None = None, split: str = ""
) -> list[Outcome]:
    """Score an agent on one episode of each game. Every agent, ours or a user's, on every game, is scored here.

    The random draws depend on `seed` and `split` alone, so that agents and perturbations are compared on the same ones.
    The games are stepped together, unless the agent's `one_at_a_time` is true.
    """
    random = generator("text evaluation", *((seed, split) if split else (seed,)))
    batches = [[game] for game in games] if getattr(agent, "one_at_a_time", False) else [games]
    return [outcome for batch in batches for outcome in play(agent, batch, steps, random, perturb)]


def mean_outcome(outcomes: Sequence[Outcome]) -> dict[str, float]:
    score, moves = np.mean([(each.score, each.moves) for each in outcomes], axis=0).tolist()
    return {"score": score, "moves": moves}


class Random:
    one_at_a_time = True  # As a user's agent plays, so that both get the same draws.

    def start(self, random: np.random.Generator) -> None:
        self._random = random

    def act(self, views: Views) -> list[int]:
        return [int(self._random.integers(len(view.commands))) for view in views.values()]


class NoRepeat:
    """Random, but never the same command twice in a state, until it has tried them all.

    It knows a state by the commands on offer, which in these games name all that can change within sight.
    """

    one_at_a_time = True

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._tries: dict[tuple[int, frozenset[str]], Counter[str]] = {}

    def act(self, views: Views) -> list[int]:
        choices = []
        for place, view in views.items():
            tries = self._tries.setdefault((place, frozenset(view.commands)), Counter())
            fewest = min(tries[command] for command in view.commands)
            fresh = [choice for choice, command in enumerate(view.commands) if tries[command] == fewest]
            choices.append(fresh[self._random.integers(len(fresh))])
            tries[view.commands[choices[-1]]] += 1
        return choices


SCRIPTS: dict[str, Callable[[], Agent]] = {"random": Random, "no_repeat": NoRepeat}
