"""The settings of a model and of its training."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from unseen.config.fields import ANY_CASE, Amount, Count, Dropout, Flag, Natural, Probability, Rate, settings


@settings
class ModelConfig:
    """What every model has: a transformer, its training sequences and its optimizer."""

    layers: Count
    width: Count
    heads: Count
    dropout: Dropout
    context: Count
    temperature: Amount
    episodes_per_sequence: Annotated[Count, Field(ge=2)]
    burstiness: Probability
    batch: Count
    steps: Count
    learning_rate: Rate
    final_learning_rate: Amount

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


@settings
class SequenceConfig(ModelConfig):
    """A model that reads its demonstrations, and then its own steps, in order."""

    memory: Count
    reward_tokens: Flag = False

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.context <= 2 * self.memory:
            raise ValueError(f"context ({self.context}) must be more than twice memory ({self.memory})")
        return self


@settings
class Recipe(SequenceConfig):
    """The switches of the paper's architecture. Each default is what the paper does."""

    positions: Annotated[Literal["learned", "alibi"], ANY_CASE] = "learned"
    slopes: tuple[Amount, ...] = ()
    local_layers: Natural = 0
    window: Count = 16
    episode_embedding: Flag = False
    mlp_ratio: Count = 4
    loss: Annotated[Literal["every_episode", "last_episode"], ANY_CASE] = "every_episode"
    muon_rate: Amount = 0.0
    one_level: Flag = False
    random_length: Flag = False
    replays: Probability = 0.0
    permuted_actions: Probability = 0.0
    permuted_until: Probability = 1.0
    wrong_actions: Probability = 0.0

    @model_validator(mode="after")
    def _uses_its_slopes(self) -> Self:
        if self.slopes and self.positions != "alibi":
            raise ValueError("slopes need `positions: alibi`")
        if len(self.slopes) > self.heads:
            raise ValueError(f"slopes has {len(self.slopes)} values, for {self.heads} heads")
        return self
