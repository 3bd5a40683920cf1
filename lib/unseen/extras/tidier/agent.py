"""The tidier: a frozen language model's sense of where things belong, and a memory of what it tried.

It reads the admissible commands and the score. docs/extras.md gives the reasons for its design.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from unseen.envs.text_game import TextGame
from unseen.text.encoders import Encoder
from unseen.text.play import NoRepeat, View, Views, play

# English grammar and one question are all that the agent is told.
_PREPOSITIONS = ("on", "onto", "upon", "in", "into", "inside", "to", "from", "off", "out")
_ARTICLES = ("a", "an", "the")
_QUESTION = "Where does the {} belong?"
_SHARPNESS = 12  # Turns cosines between words into the logits of kinds.

Kind = tuple[str, str]  # A verb, and its preposition or "".


class Reading(NamedTuple):
    kinds: np.ndarray  # The chance that it is of each kind met in training.
    strangeness: float  # How unlike every known verb its own is.
    thing: np.ndarray  # Unit vectors, or zero if it names no place.
    place: np.ndarray


def kind_of(command: str) -> Kind:
    """Of a command in the game's own words, which start with the verb."""
    words, split = words_of(command)
    return words[0], "".join(words[split : split + 1])


class CommandReader:
    def __init__(self, encoder: Encoder, examples: Iterable[str]) -> None:
        """`encoder` gives pooled vectors. `examples` are commands in the game's own words."""
        endings = defaultdict(set)
        for command in examples:
            endings[kind_of(command)].add(words_of(command)[0][-1])
        self._encoder, self.kinds = encoder, sorted(endings)
        self._verbs, self._prepositions = (self._vectors(words) for words in zip(*self.kinds, strict=True))
        # A direction at the end tells "move west" from "move spoon".
        self._endings = unit(np.array([self._vectors(sorted(endings[kind])).mean(0) for kind in self.kinds]))
        self._known: dict[str, Reading] = {}

    def __call__(self, command: str) -> Reading:
        if command not in self._known:
            kinds, strangeness, pair = self._parse(command)
            self._known[command] = Reading(kinds, strangeness, *self._vectors(pair))
        return self._known[command]

    def phrases(self, commands: Sequence[str]) -> set[str]:
        """What the encoder will be asked about these commands, apart from single words."""
        return {phrase for command in commands for phrase in self._parse(command)[-1] if phrase}

    def _parse(self, command: str) -> tuple[np.ndarray, float, list[str]]:
        """The verb is the early word most like a known one. The thing and the place stand around the preposition."""
        words, split = words_of(command)
        likeness = self._vectors(words[: min(max(split - 1, 1), 3)]) @ self._verbs.T
        verb, preposition = int(likeness.max(1).argmax()), "".join(words[split : split + 1])
        alike = likeness[verb] + self._prepositions @ self._vectors([preposition])[0]
        if not preposition:
            ending = self._endings @ self._vectors(words[-1:])[0]
            alike += np.array([not known for _, known in self.kinds]) * (0.5 + ending)
        thing, place = " ".join(words[verb + 1 : split]), " ".join(words[split + 1 :])
        pair = [place and _QUESTION.format(thing), place]
        return softmax(_SHARPNESS * alike), max(1 - float(likeness.max()), 0), pair

    def _vectors(self, phrases: Sequence[str]) -> np.ndarray:
        vectors = np.array([each.numpy()[0] for each in self._encoder([phrase or "." for phrase in phrases])])
        return unit(vectors) * np.array([[bool(phrase)] for phrase in phrases], "float32")


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def words_of(command: str) -> tuple[list[str], int]:
    """The words but for articles, and where among them the first preposition is, or else their number."""
    words = [word for word in re.findall(r"[\w'-]+", command.lower()) if word not in _ARTICLES] or [command]
    return words, next((place for place in range(2, len(words) - 1) if words[place] in _PREPOSITIONS), len(words))


@dataclass(frozen=True)
class Experience:
    """Two numbers for each kind of command, and two more. None is about a thing or a place."""

    reader: CommandReader
    scores: np.ndarray  # 1 if a command of the kind has scored.
    leads: np.ndarray  # How often a command of the kind brought up one of a kind that scores.
    slope: float  # From how well thing and place fit, to the logit of a score.
    intercept: float


def gather(
    games: Sequence[TextGame], episodes: int, steps: int, encoder: Encoder, random: np.random.Generator
) -> Experience:
    scored: dict[tuple[int, str], bool] = defaultdict(bool)
    brought: Counter[tuple[Kind, frozenset[Kind]]] = Counter()
    kind = functools.cache(kind_of)

    def watch(views: Views, choices: list[int], after: Views) -> None:
        for (game, view), choice in zip(views.items(), choices, strict=True):
            command = view.commands[choice]
            scored[game, command] |= after[game].reward > 0
            brought[kind(command), frozenset(map(kind, set(after[game].commands).difference(view.commands)))] += 1

    for _ in range(episodes):
        play(NoRepeat(), games, steps, random, watch=watch)
    reader = CommandReader(encoder, {command for _, command in scored})
    scoring = {kind(command) for (_, command), has_scored in scored.items() if has_scored}
    led: dict[Kind, list[bool]] = defaultdict(list)
    for (taken, new), count in brought.items():
        led[taken] += [bool(new & scoring)] * count
    tries = {key: reader(key[1]) for key in scored if kind(key[1]) in scoring}
    slope, intercept = _fit([each.thing @ each.place for each in tries.values()], [scored[key] for key in tries])
    scores, leads = np.array([(each in scoring, np.mean(led[each])) for each in reader.kinds]).T
    return Experience(reader, scores, leads, slope, intercept)


def _fit(fits: list[float], outcomes: list[bool]) -> tuple[float, float]:
    if len(set(outcomes)) < 2:  # Play never scored, so there is nothing to learn.
        return 0.0, 0.0
    model = LogisticRegression(C=30).fit(np.array(fits)[:, None], outcomes)
    return float(model.coef_[0, 0]), float(model.intercept_[0])


_Key = tuple[str, int, int]  # A perturbation can make commands read the same: which of them it is, and of how many.


class Memory:
    def __init__(self) -> None:
        self.scored: list[Reading] = []
        self.failed: list[Reading] = []
        self._tries: Counter[_Key] = Counter()
        self._leads: dict[_Key, float] = {}  # Where play has shown better than the language model's guess.
        self._offered: dict[_Key, bool] = {}  # Whether each can score.
        self._last: tuple[_Key, Reading] | None = None
        self._readings: dict[str, Reading] = {}

    def read(self, commands: Sequence[str], reader: CommandReader) -> list[Reading]:
        """Commands that appear together mostly name one thing, each perturbed in its own way. So those are averaged."""
        if new := {command: reader(command) for command in commands if command not in self._readings}:
            things = np.array([each.thing for each in new.values()])
            pooled = unit(np.exp(things @ things.T / _POOLING) @ things) * things.any(1, keepdims=True)
            self._readings |= {key: new[key]._replace(thing=thing) for key, thing in zip(new, pooled, strict=True)}
        return [self._readings[command] for command in commands]

    def recall(
        self, commands: Sequence[str], readings: Sequence[Reading], scores: np.ndarray, leads: np.ndarray, reward: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take in a turn. Returns how often each command was tried, and its chance to lead to a score."""
        totals, seen, keys = Counter(commands), Counter[str](), []
        for command in commands:
            keys.append((command, seen[command], totals[command]))
            seen[command] += 1
        offered = dict(zip(keys, scores > 0.5, strict=True))
        guesses = dict(zip(keys, leads, strict=True))
        self._notice(offered, guesses, reward)
        self._offered = offered
        known = [self._leads.get(key, guess) for key, guess in guesses.items()]
        return np.array([self._tries[key] for key in keys]), np.array(known)

    def chose(self, choice: int, reading: Reading) -> None:
        self._last = list(self._offered)[choice], reading
        self._tries[self._last[0]] += 1

    def _notice(self, offered: dict[_Key, bool], leads: dict[_Key, float], reward: int) -> None:
        if not self._last:
            return
        last, read = self._last
        before, now = ({key[0] for key in each} for each in (self._offered, offered))
        new = [key for key in offered if key[0] not in before]
        gained = any(offered[key] for key in new)
        lost = any(scores for key, scores in self._offered.items() if key[0] not in now)
        if reward > 0:  # What a score brings up can only undo it.
            self.scored.append(read)
            self._leads.update(dict.fromkeys(new, 0.0))
        elif not new or (lost and not gained):  # It did nothing, or did harm, which a new command will undo.
            self._leads[last] = 0.0
            self.failed += [read] * bool(self._offered[last])
            if new or before - now:  # With nothing new, the undoing reads the same as the harm.
                self._leads[max(new or [last], key=lambda key: leads.get(key, 0))] = 1.0


# Tuned on valid games, as are its params.
_CAUTION = 4  # A power on the chance of a kind, so that it follows only the leads that it is sure of.
_OPTIMISM = 0.6  # A power on the chance of a score, so that even a poor fit comes before an idle command.
_CURIOSITY = 0.005  # The worth of trying a verb that it does not know.
_DOUBT = 0.1  # The worth of trying once a command that may be of a kind that leads to a score.
_POOLING = 0.3  # In cosine: how unlike two mentions of a thing may be, and still be averaged.


@dataclass(frozen=True)
class Weights:
    """Of the terms in a command's worth. The section `twc.unseen` of params.yaml explains them."""

    discount: float
    patience: float
    analogy: float


class Tidier:
    def __init__(self, experience: Experience, weights: Weights, remembers: bool) -> None:
        self._experience, self._weights, self._remembers = experience, weights, remembers

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._memories: dict[int, Memory] = defaultdict(Memory)

    def act(self, views: Views) -> list[int]:
        return [
            self._choose(view, self._memories[game] if self._remembers else Memory()) for game, view in views.items()
        ]

    def _choose(self, view: View, memory: Memory) -> int:
        experience, weights = self._experience, self._weights
        readings = memory.read(view.commands, experience.reader)
        kinds = np.array([each.kinds for each in readings])
        scores, leads = kinds @ experience.scores, kinds**_CAUTION @ experience.leads
        tries, leads = memory.recall(view.commands, readings, scores, leads, view.reward)
        chance = expit(experience.slope * self._fits(readings, memory) + experience.intercept)
        untried = scores * chance**_OPTIMISM + _CURIOSITY * np.array([each.strangeness for each in readings])
        untried += _DOUBT * (kinds @ experience.leads) * (leads > 0)
        worth = untried * (tries == 0) + weights.discount * leads * weights.patience**tries
        # Without a memory its best command would be the same for ever, so it draws one. With it, noise breaks ties.
        noise = self._random.gumbel(size=len(worth)) * (1e-6 if self._remembers else 1)
        choice = int((np.log(worth + 1e-30) + noise).argmax())
        memory.chose(choice, readings[choice])
        return choice

    def _fits(self, readings: Sequence[Reading], memory: Memory) -> np.ndarray:
        """How well each thing fits its place: better if a like pair has scored, and worse if one has failed."""
        things, places = np.array([each.thing for each in readings]), np.array([each.place for each in readings])

        def likeness(past: Sequence[Reading]) -> np.ndarray:
            alike = [(things @ each.thing).clip(0) * (places @ each.place).clip(0) ** 2 for each in past]
            return np.max(alike, axis=0, initial=0)

        return (things * places).sum(1) + self._weights.analogy * (likeness(memory.scored) - likeness(memory.failed))
