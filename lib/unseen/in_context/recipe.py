"""The settings of a model and of its training. They import no PyTorch until a model is built."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from unseen.config.fields import ANY_CASE, Amount, Count, Dropout, Flag, Natural, Probability, Rate, settings

if TYPE_CHECKING:
    from unseen.in_context.encoders import Encoder
    from unseen.in_context.model import Policy


@settings
class ModelSettings:
    """What every model has: a transformer, its training sequences and its optimizer."""

    architecture: ClassVar[str]  # Its name in a checkpoint.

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

    def build(self) -> "Policy":
        """A model with new weights."""
        raise NotImplementedError

    @property
    def levels_needed(self) -> int:
        """Of each training task, to fill a sequence."""
        return self.episodes_per_sequence

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


@settings
class SequenceSettings(ModelSettings):
    """A model that reads its demonstrations, and then its own steps, in order."""

    memory: Count
    reward_tokens: Flag = False

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.context <= 2 * self.memory:
            raise ValueError(f"context ({self.context}) must be more than twice memory ({self.memory})")
        return self


@settings
class Recipe(SequenceSettings):
    """The switches of the paper's architecture, which params.yaml explains. Each default is what the paper does.

    A game's subclass adds the settings of its encoder.
    """

    actions: Annotated[Count, Field(ge=2, le=255)]
    shown_steps: Natural = 0
    # The model:
    positions: Annotated[Literal["learned", "alibi"], ANY_CASE] = "learned"
    slopes: tuple[Amount, ...] = ()
    local_layers: Natural = 0
    window: Count = 16
    episode_embedding: Flag = False
    mlp_ratio: Count = 4
    # Its loss and its optimizer:
    loss: Annotated[Literal["every_episode", "last_episode"], ANY_CASE] = "every_episode"
    muon_rate: Amount = 0.0
    # Its sequences:
    one_level: Flag = False
    random_length: Flag = False
    replays: Probability = 0.0
    detours: Probability = 0.0
    # Their augmentation:
    excerpt: Natural = 0
    scrambled_replays: Flag = False
    permuted_actions: Probability = 0.0
    permuted_until: Probability = 1.0
    wrong_actions: Probability = 0.0

    def build(self, layers: str | type = "", encoder: type | None = None) -> "Policy":
        """A user's classes may take the places of the transformer's `layers`, and of its `encoder`."""
        from unseen.in_context.model import Transformer
        from unseen.in_context.user_encoder import UserEncoder
        from unseen.in_context.user_model import UserModel

        model = UserModel(self, layers) if layers else Transformer(self)
        if encoder:
            model.state, model.classes["encoder"] = UserEncoder(encoder, model.reads, self.width), encoder
        return model

    def build_encoder(self) -> "Encoder":
        raise NotImplementedError

    @property
    def levels_needed(self) -> int:
        return 1 if self.one_level and self.burstiness == 1 else self.episodes_per_sequence

    @model_validator(mode="after")
    def _uses_its_slopes(self) -> Self:
        if self.slopes and self.positions != "alibi":
            raise ValueError("slopes need `positions: alibi`")
        if len(self.slopes) > self.heads:
            raise ValueError(f"slopes has {len(self.slopes)} values, for {self.heads} heads")
        return self
