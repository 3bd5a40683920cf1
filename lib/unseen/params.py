"""The shape of params.yaml. Each section's class is beside the code that it sets, and the extras join the core here."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from unseen.config.fields import Natural, Seeds, settings
from unseen.errors import suggest
from unseen.extras.retriever.settings import RetrieverSettings
from unseen.extras.route_follower.settings import Components, RouteFollowerSettings
from unseen.extras.rules.settings import Rules
from unseen.in_context.minihack import settings as minihack
from unseen.in_context.procgen import settings as procgen
from unseen.in_context.settings import E3b
from unseen.pipeline.executor.settings import Compute
from unseen.text.jericho.settings import Jericho
from unseen.text.settings import HASH, WORDS
from unseen.text.twc.settings import Twc


@settings
class Headline(minihack.Headline):
    unseen: RouteFollowerSettings


@settings
class Ablations(minihack.Ablations):
    architecture: Annotated[Components, Field(min_length=1)]
    architecture_steps: Natural


@settings
class MiniHack(minihack.MiniHack):
    unseen: RouteFollowerSettings
    ablations: Ablations

    @model_validator(mode="after")
    def _has_what_is_ablated(self) -> Self:
        if both := set(self.ablations.architecture) & set(self.unseen.without):
            raise ValueError(f"ablations.architecture: {both.pop()} is already in minihack.unseen.without")
        return self


@settings
class Procgen(procgen.Procgen):
    unseen: RetrieverSettings


@settings
class Params:
    profile: str
    seeds: Seeds
    workers: Natural
    compute: Compute
    e3b: E3b
    headline: Headline
    minihack: MiniHack
    procgen: Procgen
    twc: Twc
    jericho: Jericho
    rules: Rules

    @model_validator(mode="after")
    def _names_models(self) -> Self:
        jericho, models = self.jericho, self.twc.models
        named = {f"{key}.encoder": [getattr(jericho, key).encoder] for key in ("compared", "probed", "unseen")}
        for key, names in (named | {"encoders": jericho.encoders, "also_tuned": jericho.also_tuned}).items():
            for name in names:
                if name not in models:
                    raise ValueError(f"jericho.{key}: '{name}' is not in twc.models. {suggest(name, models)}")
                if key.startswith(("compared", "probed", "also")) and (
                    models[name] == HASH or models[name].startswith(WORDS)
                ):
                    raise ValueError(f"jericho.{key}: '{name}' is not a language model")
        return self
