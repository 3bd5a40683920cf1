"""`unseen`, our agent: a fixed language model's sense of where things belong, and a memory of what it tried.

It reads the admissible commands and the score. From random play it learns two chances for a command: that it
scores, and that it brings a scoring command within reach. docs/text-games.md gives the reasons.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from unseen.config.schema import TextUnseen
from unseen.envs.text_game import TextGame
from unseen.text.encoders import Encoder
from unseen.text.play import NoRepeat, Views, play

# English grammar is all that it is told.
_PREPOSITIONS = ("on", "onto", "upon", "in", "into", "inside", "to", "from", "off", "out")
_ARTICLES = ("a", "an", "the")
_QUESTION = "Where does the {} belong?"
_AKIN = 0.3  # The cosine from which a word counts as a form or a synonym of a known verb.
_FIT_GAIN = 5  # Brings the spread of cosines near that of the other features, which share one penalty.
_Key = tuple[str, int]  # A command, and how many before it in the list read the same.


class Sense:
    """What the language model makes of a command, however it is worded."""

    def __init__(self, encoder: Encoder, verbs: Sequence[str]) -> None:
        self._encoder, self._verbs = encoder, self._vectors(encoder, verbs)
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, commands: Sequence[str]) -> np.ndarray:
        """A row for each: likeness to each known verb, which preposition, and last, how well thing and place fit."""
        for command in commands:
            if command not in self._known:
                self._known[command] = self._features(command)
        return np.array([self._known[command] for command in commands])

    def phrases(self, commands: Sequence[str]) -> set[str]:
        """What the encoder will be asked about these commands, apart from single words."""
        return {phrase for command in commands for phrase in self._parse(command)[1]}

    def _features(self, command: str) -> np.ndarray:
        grammar, pair = self._parse(command)
        return np.append(grammar, _FIT_GAIN * np.dot(*self._vectors(self._encoder, pair)) if pair else 0.0)

    def _parse(self, command: str) -> tuple[np.ndarray, list[str]]:
        """The verb is the early word most like a known one. The thing and the place stand around the preposition."""
        words = [word for word in re.findall(r"[\w'-]+", command.lower()) if word not in _ARTICLES] or [command]
        split = next((place for place in range(2, len(words) - 1) if words[place] in _PREPOSITIONS), len(words))
        likeness = self._vectors(self._encoder, words[: max(min(split - 1, 3), 1)]) @ self._verbs.T
        verb = int(likeness.max(1).argmax())
        kinds = ((likeness[verb] - _AKIN) / (1 - _AKIN)).clip(0)
        preposition = [words[split : split + 1] == [each] for each in _PREPOSITIONS]
        thing, place = " ".join(words[verb + 1 : split]), " ".join(words[split + 1 :])
        return np.concatenate([kinds, preposition, [bool(place)]]), [_QUESTION.format(thing), place] if place else []

    @staticmethod
    def _vectors(encoder: Encoder, phrases: Sequence[str]) -> np.ndarray:
        vectors = np.array([tokens.numpy()[0] for tokens in encoder(phrases)])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


@dataclass
class _Memory:
    """Of one episode. It goes by which commands come and go, and never by what they say."""

    tries: Counter[_Key] = field(default_factory=Counter)
    useless: set[_Key] = field(default_factory=set)
    offered: set[_Key] = field(default_factory=set)
    last: _Key | None = None

    def notice(self, keys: list[_Key], reward: int) -> None:
        new = set(keys) - self.offered
        if reward > 0:
            self.useless |= new  # What scoring brings up can only undo it.
        elif self.last and not new:
            self.useless.add(self.last)
        self.offered = set(keys)


class Unseen:
    def __init__(self, sense: Sense, weights: np.ndarray, settings: TextUnseen, remembers: bool) -> None:
        self._sense, self._weights, self._settings, self._remembers = sense, weights, settings, remembers

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._memories: dict[int, _Memory] = defaultdict(_Memory)

    def act(self, views: Views) -> list[int]:
        choices = []
        for place, view in views.items():
            scores, leads = _chances(self._weights, self._sense(view.commands)).T
            if not self._remembers:  # Its best command would be the same for ever, so it draws one.
                worth = scores + self._settings.discount * leads
                choices.append(int((np.log(worth) + self._random.gumbel(size=len(worth))).argmax()))
                continue
            memory, keys = self._memories[place], _keys(view.commands)
            memory.notice(keys, view.reward)
            tries = np.array([memory.tries[key] for key in keys])
            worth = scores * (tries == 0) + self._settings.discount * leads * self._settings.patience**tries
            worth[[key in memory.useless for key in keys]] = 0
            choices.append(int(self._random.choice(np.flatnonzero(worth == worth.max()))))
            memory.last = keys[choices[-1]]
            memory.tries[memory.last] += 1
        return choices


def train_unseen(
    games: Sequence[TextGame], steps: int, encoder: Encoder, settings: TextUnseen, random: np.random.Generator
) -> tuple[Sense, np.ndarray]:
    """Play at random, and fit the two chances by logistic regression. `encoder` gives pooled vectors."""
    scored: dict[tuple[int, str], bool] = defaultdict(bool)
    brought: dict[tuple[int, str], set[str]] = defaultdict(set)

    def watch(views: Views, choices: list[int], after: Views) -> None:
        for (place, view), choice in zip(views.items(), choices, strict=True):
            key = place, view.commands[choice]
            scored[key] |= after[place].reward > 0
            brought[key] |= set(after[place].commands) - set(view.commands)

    for _ in range(settings.episodes):
        play(NoRepeat(), games, steps, random, watch=watch)
    sense = Sense(encoder, sorted({command.split()[0] for _, command in scored}))
    features = sense([command for _, command in scored])
    leads = [any(scored.get((place, each)) for each in brought[place, command]) for place, command in scored]
    return sense, np.stack([_fit(features, list(scored.values())), _fit(features, leads)], axis=1)


def _fit(features: np.ndarray, outcomes: list[bool]) -> np.ndarray:
    if len(set(outcomes)) < 2:  # Play never scored, so there is nothing to learn.
        return np.zeros(features.shape[1] + 1)
    model = LogisticRegression(C=10, max_iter=1000).fit(features, outcomes)
    return np.append(model.coef_, model.intercept_)


def _chances(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    return expit(features @ weights[:-1] + weights[-1])


def _keys(commands: Sequence[str]) -> list[_Key]:
    """Rewording can make two commands read the same."""
    seen: Counter[str] = Counter()
    keys = []
    for command in commands:
        keys.append((command, seen[command]))
        seen[command] += 1
    return keys
