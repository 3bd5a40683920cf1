"""The section `twc` of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from unseen.config.fields import (
    ANY_CASE,
    DISTINCT,
    ONE_EXPERIMENT,
    Amount,
    Count,
    Name,
    Names,
    Natural,
    Probability,
    Rate,
    Seed,
    Seeds,
    Sources,
    settings,
)
from unseen.errors import UnseenError, suggest
from unseen.text.custom import check_class
from unseen.text.play import SCRIPTS
from unseen.text.settings import Paraphrase, Probe, TextAgent, is_language_model

Difficulty = Annotated[Literal["easy", "medium", "hard"], ANY_CASE]
Difficulties = Annotated[tuple[Difficulty, ...], DISTINCT]


@settings
class Finetuning:
    encoders: Names
    once: Names
    seeds: Seeds
    learning_rate: Rate
    bursts: Count
    once_bursts: Count
    updates: Count
    batch: Count
    sweep: Annotated[tuple[Rate, ...], DISTINCT]
    lora_rank: Natural
    lora_learning_rate: Rate
    anchor: Amount
    regularizers: Sources
    once_seeds: Count
    continuous_batch: Natural
    continuous_refresh: Count
    once_updates: Natural = 0


@settings
class Sampled:
    games: Annotated[Count, Field(le=1000)]
    episodes: Count
    at_once: Count
    more_seeds: Annotated[tuple[Seed, ...], DISTINCT]
    claim_seeds: Annotated[tuple[Seed, ...], DISTINCT] = ()

    @model_validator(mode="after")
    def _has_two_rounds(self) -> Self:
        if self.episodes <= self.at_once:
            raise ValueError(f"episodes ({self.episodes}) must be more than at_once ({self.at_once})")
        return self


@settings
class Search:
    factors: Annotated[tuple[Rate, ...], DISTINCT]
    seeds: Seeds
    discounts: Annotated[tuple[Probability, ...], DISTINCT] = ()
    temperatures: Annotated[tuple[Amount, ...], DISTINCT] = ()


@settings
class Checks:
    encoder: Name
    seeds: Seeds
    actor_critic: Difficulties
    actor_critic_rate: Rate
    actor_critic_clip: Rate
    gru: Difficulties
    temperatures: Annotated[tuple[Amount, ...], DISTINCT]
    blank: Difficulties = ()


@settings
class Games:
    source: Annotated[Literal["benchmark", "generated"], ANY_CASE]
    engine: Annotated[Literal["simulator", "textworld"], ANY_CASE]
    difficulties: Annotated[Difficulties, Field(min_length=1)]
    per_split: Annotated[Count, Field(le=5)]
    steps: Count
    compared_steps: Count


@settings
class Twc:
    games: Games
    focus: Difficulty
    seeds: Seeds
    episodes: Count
    evaluation_episodes: Count
    models: Sources
    encoders: Annotated[Names, Field(min_length=1)]
    reworded: Names
    agent: TextAgent
    finetuning: Finetuning
    paraphrase: Paraphrase
    substitution: Probability
    probe: Probe
    checks: Checks
    agents: Sources
    sampled: Sampled
    search: Search

    @property
    def reserved_names(self) -> tuple[str, ...]:
        """Those of the study's agents that are not named after an encoder."""
        return tuple(SCRIPTS)

    @property
    def sampled_seeds(self) -> list[int]:
        return list(dict.fromkeys([*self.seeds, *self.sampled.more_seeds, *self.sampled.claim_seeds]))

    @model_validator(mode="after")
    def _agrees(self, info: ValidationInfo) -> Self:
        tuned = (*self.finetuning.encoders, *self.finetuning.once)
        is_searched = self.search.factors or self.search.discounts or self.search.temperatures
        alone = info.context == ONE_EXPERIMENT
        for key, names, among, choices in (
            ("encoders", self.encoders, "twc.models", self.models),
            ("reworded", self.reworded, "twc.encoders", self.encoders),
            ("finetuning", tuned, "twc.encoders", self.encoders),
            ("checks.encoder", [self.checks.encoder], "twc.encoders", self.encoders),
            ("focus", [self.focus], "twc.games.difficulties", self.games.difficulties),
        ):
            for name in names:
                if alone and among == "twc.encoders":
                    among, choices = "twc.models", self.models
                if name not in choices and not (alone and key == "focus"):
                    raise ValueError(f"{key}: '{name}' is not in {among}. {suggest(name, choices)}")
        if taken := set(self.models) & set(self.reserved_names):
            raise ValueError(f"models: '{taken.pop()}' is the name of another agent")
        if len(set(tuned)) < len(tuned):
            raise ValueError("finetuning: an encoder is in both `encoders` and `once`")
        for name in tuned:
            if not is_language_model(self.models[name]):
                raise ValueError(f"finetuning: '{name}' is not a language model")
        if not alone and not set(self.finetuning.seeds) <= set(self.seeds):
            raise ValueError("finetuning.seeds: each should be in twc.seeds, to be paired with a fixed run")
        if not alone and is_searched and set(self.search.seeds) & set(self.sampled_seeds):
            raise ValueError("search.seeds: none should be a seed of the study, or a verdict would use its games")
        if self.episodes <= self.agent.at_once:
            raise ValueError(f"episodes ({self.episodes}) must be more than agent.at_once ({self.agent.at_once})")
        return self


def check_custom(twc: Twc) -> None:
    """Check the name, the file and the class of each agent and regularizer in params.yaml. No class is built."""
    agents = {*twc.reserved_names, *twc.models}
    arms = {"lora", "anchor", "continuous", "rotated", "retrained", *(f"lr{rate:g}" for rate in twc.finetuning.sweep)}
    for key, entries, taken, method in (
        ("twc.agents", twc.agents, agents, "act"),
        ("twc.finetuning.regularizers", twc.finetuning.regularizers, arms, "penalty"),
    ):
        for name, source in entries.items():
            try:
                if name in taken:
                    raise UnseenError("the study already uses this name. Choose another.")
                check_class(source, method)
            except UnseenError as error:
                raise UnseenError(f"params.yaml: {key}.{name}: {error}") from None
    if twc.finetuning.regularizers and not twc.finetuning.encoders:
        raise UnseenError("params.yaml: twc.finetuning.regularizers need an encoder in twc.finetuning.encoders.")
