"""The settings that both text studies share."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from unseen.config.fields import ANY_CASE, Amount, Count, Flag, Probability, Rate, Source, settings

HASH, WORDS = "hash", "words:"  # The sources of an encoder that is not a language model.


def is_language_model(source: str) -> bool:
    return source != HASH and not source.startswith(WORDS)


def _has_a_word(probe: str) -> str:
    if "{word}" not in probe:
        raise ValueError("needs {word}, where the word goes")
    return probe


Probe = Annotated[str, AfterValidator(_has_a_word)]


@settings
class TextAgent:
    algorithm: Annotated[Literal["td", "actor_critic"], ANY_CASE]
    reader: Annotated[Literal["mean", "gru", "phrase_gru"], ANY_CASE]
    phrases: Count
    width: Count
    at_once: Count
    learning_rate: Rate
    discount: Probability
    clip: Rate
    temperature: Amount
    batch: Count
    replay: Count
    target_every: Count
    horizon: Count
    entropy: Amount
    memory: Flag = False
    blank: Flag = False

    @property
    def pooled(self) -> bool:
        """Whether it takes one vector for each phrase, and not one for each token."""
        return self.reader == "mean"


@settings
class Paraphrase:
    model: Source
    prompt: str

    @model_validator(mode="after")
    def _has_a_gap(self) -> Self:
        if "{text}" not in self.prompt and "{words}" not in self.prompt:
            raise ValueError("prompt needs {text} or {words}, where the phrase goes")
        return self
