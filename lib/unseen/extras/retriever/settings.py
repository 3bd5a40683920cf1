"""The retriever's settings, which params.yaml has as `procgen.unseen`."""

from typing import Annotated

from pydantic import Field

from unseen.config.fields import Count, Probability, settings
from unseen.in_context.recipe import ModelSettings


@settings
class RetrieverSettings(ModelSettings):
    architecture = "retrieving"

    channels: Count
    neighbours: Annotated[Count, Field(le=100)]
    loyalty: Probability
