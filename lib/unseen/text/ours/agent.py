"""How `unseen` picks a command."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from unseen.config.schema import TextUnseen
from unseen.text.ours.experience import Experience
from unseen.text.ours.memory import Memory
from unseen.text.ours.sense import Reading
from unseen.text.play import Views
from unseen.text.view import View

# Tuned on valid games, as are its params.
_CAUTION = 4  # A power on the chance of a kind, so that it follows only the leads that it is sure of.
_OPTIMISM = 0.6  # A power on the chance of a score, so that even a poor fit comes before an idle command.
_CURIOSITY = 0.005  # The worth of trying a verb that it does not know.


class Unseen:
    def __init__(self, experience: Experience, settings: TextUnseen, remembers: bool) -> None:
        self._experience, self._settings, self._remembers = experience, settings, remembers

    def start(self, random: np.random.Generator) -> None:
        self._random = random
        self._memories: dict[int, Memory] = defaultdict(Memory)

    def act(self, views: Views) -> list[int]:
        return [
            self._choose(view, self._memories[game] if self._remembers else Memory()) for game, view in views.items()
        ]

    def _choose(self, view: View, memory: Memory) -> int:
        experience, settings = self._experience, self._settings
        readings = [experience.sense(command) for command in view.commands]
        kinds = np.array([each.kinds for each in readings])
        scores, leads = kinds @ experience.scores, kinds**_CAUTION @ experience.leads
        tries, leads = memory.recall(view.commands, readings, scores, leads, view.reward)
        chance = expit(experience.slope * self._fits(readings, memory) + experience.intercept)
        untried = scores * chance**_OPTIMISM + _CURIOSITY * np.array([each.strangeness for each in readings])
        worth = untried * (tries == 0) + settings.discount * leads * settings.patience**tries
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

        return (things * places).sum(1) + self._settings.analogy * (likeness(memory.scored) - likeness(memory.failed))
