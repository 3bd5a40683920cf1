"""A run of the tidier on TextWorld Commonsense."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unseen.config.seeds import generator
from unseen.extras.tidier.agent import CommandReader, Tidier, Weights, gather, words_of
from unseen.pipeline.jobs import Job
from unseen.text.encoders import Frozen, encoding_jobs, frozen
from unseen.text.hub import Model
from unseen.text.twc.runs import AgentRun


@dataclass(frozen=True, kw_only=True)
class TidierRun(AgentRun):
    model: Model
    episodes: int  # Of random play, to learn from.
    weights: Weights
    memory: bool

    def trained_agent(self) -> Tidier:
        games, random = self.games.open("train"), generator("unseen", self.seed)
        experience = gather(games, self.episodes, self.games.steps, self._encoder(), random)
        return Tidier(experience, self.weights, self.memory)

    def encoding_phases(self, plain: frozenset[str], perturbed: set[str]) -> Iterator[tuple[str, dict[Path, Job]]]:
        """It needs the vectors of a command's words to tell which things and places the command names."""
        jobs = functools.partial(encoding_jobs, self.model.source, True, self.games.cache, self.precision, size=200)
        commands = plain | self.perturbations.variants(perturbed) if self.perturbations else plain
        yield "encode words", jobs({word for command in commands for word in words_of(command)[0]})
        yield "encode things and places", jobs(_things_and_places(self._encoder(), plain, commands))

    def _encoder(self) -> Frozen:
        return frozen(self.model.source, True, self.games.cache, self.precision)


@functools.lru_cache(maxsize=4)  # Every seed and difficulty asks for the same.
def _things_and_places(encoder: Frozen, plain: frozenset[str], commands: frozenset[str]) -> set[str]:
    return CommandReader(encoder, plain).phrases(sorted(commands))
