"""The retriever's settings, which params.yaml has as `procgen.unseen`."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from unseen.config.fields import Count, Probability, settings
from unseen.in_context.recipe import ModelSettings

if TYPE_CHECKING:
    from unseen.extras.retriever.model import Retriever


@settings
class RetrieverSettings(ModelSettings):
    architecture = "retrieving"

    channels: Count
    neighbours: Annotated[Count, Field(le=100)]
    loyalty: Probability

    def build(self) -> "Retriever":
        from unseen.extras.retriever.model import Retriever

        return Retriever(self)
