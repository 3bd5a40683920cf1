"""The section `twc.unseen` of params.yaml."""

from typing import Annotated

from pydantic import Field

from unseen.config.fields import Amount, Count, Name, Probability, settings


@settings
class TextUnseen:
    encoder: Name
    episodes: Count
    discount: Probability
    patience: Probability
    analogy: Amount
    generated_games: Annotated[Count, Field(ge=3)]
