"""What `unseen` learns from random play of the training games."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from unseen.envs.text_game import TextGame
from unseen.text.encoders import Encoder
from unseen.text.ours.sense import Kind, Sense, kind_of
from unseen.text.play import NoRepeat, Views, play


@dataclass(frozen=True)
class Experience:
    """Two numbers for each kind of command, and two more. None is about a thing or a place."""

    sense: Sense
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
    sense, scoring = Sense(encoder, {command for _, command in scored}), {kind(key[1]) for key in scored if scored[key]}
    led: dict[Kind, list[bool]] = defaultdict(list)
    for (taken, new), count in brought.items():
        led[taken] += [bool(new & scoring)] * count
    tries = {key: sense(key[1]) for key in scored if kind(key[1]) in scoring}
    slope, intercept = _fit([each.thing @ each.place for each in tries.values()], [scored[key] for key in tries])
    scores, leads = np.array([(each in scoring, np.mean(led[each])) for each in sense.kinds]).T
    return Experience(sense, scores, leads, slope, intercept)


def _fit(fits: list[float], outcomes: list[bool]) -> tuple[float, float]:
    if len(set(outcomes)) < 2:  # Play never scored, so there is nothing to learn.
        return 0.0, 0.0
    model = LogisticRegression(C=30).fit(np.array(fits)[:, None], outcomes)
    return float(model.coef_[0, 0]), float(model.intercept_[0])
