"""The section `jericho` of params.yaml."""

from typing import Annotated, Any

from pydantic import Field

from unseen.config.fields import DISTINCT, Count, Name, Names, Natural, Rate, Seed, Source, Word, settings
from unseen.text.settings import Probe, TextAgent


@settings
class Bursts:
    encoder: Name
    learning_rate: Rate
    bursts: Count
    updates: Count
    batch: Count


@settings
class Jericho:
    games: Annotated[tuple[Source, ...], Field(min_length=1), DISTINCT]
    steps: Count
    other_steps: Count
    episode_steps: Count
    encoders: Names
    agent: TextAgent
    compared: Bursts
    probed: Bursts
    tsne_seeds: Count
    probe: Probe
    words: tuple[Word, ...]
    more_seeds: Annotated[tuple[Seed, ...], DISTINCT]
    also_tuned: Names
    also_seeds: Count
    perturbed_episodes: Natural
    random_steps: Natural = 0
    gru: Names = ()
    blank: Names = ()
    unplayed: Names = ()
    claim_seeds: Annotated[tuple[Seed, ...], DISTINCT] = ()

    @property
    def extra_agents(self) -> dict[str, Any]:
        """The settings of each agent that params.py adds, by its name. They follow `experiment.ExtraAgent`."""
        return {}
