"""The shape of params.yaml. Each section's class is beside the code that it sets, and the extras join the core here."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from unseen.config.fields import Natural, Seeds, settings
from unseen.errors import suggest
from unseen.extras.explorer.settings import ExplorerSettings
from unseen.extras.retriever.settings import RetrieverSettings
from unseen.extras.route_follower.settings import Components, RouteFollowerSettings
from unseen.extras.rules.settings import Rules
from unseen.extras.tidier.settings import TidierSettings
from unseen.in_context.minihack import settings as minihack
from unseen.in_context.minihack.settings import Scaling
from unseen.in_context.procgen import settings as procgen
from unseen.in_context.settings import E3b
from unseen.pipeline.executor.settings import Compute
from unseen.text.jericho import settings as jericho
from unseen.text.settings import is_language_model
from unseen.text.twc import settings as twc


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
class Twc(twc.Twc):
    unseen: TidierSettings

    @property
    def reserved_names(self) -> tuple[str, ...]:
        return (*super().reserved_names, "unseen", "unseen_no_lm", "unseen_no_memory")

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if (name := self.unseen.encoder) not in self.models:
            raise ValueError(f"unseen.encoder: '{name}' is not in twc.models. {suggest(name, self.models)}")
        return self


@settings
class Jericho(jericho.Jericho):
    unseen: ExplorerSettings

    @property
    def extra_agents(self) -> dict[str, Any]:
        return dict.fromkeys(("unseen", "unseen_no_network"), self.unseen)


@settings
class Params:
    profile: str
    seeds: Seeds
    workers: Natural
    compute: Compute
    e3b: E3b
    headline: Headline
    minihack: MiniHack
    scaling: Scaling
    procgen: Procgen
    twc: Twc
    jericho: Jericho
    rules: Rules

    @model_validator(mode="after")
    def _names_models(self) -> Self:
        jericho, models = self.jericho, self.twc.models
        named = {f"{key}.encoder": [getattr(jericho, key).encoder] for key in ("compared", "probed", "unseen")}
        named |= {key: getattr(jericho, key) for key in ("encoders", "also_tuned", "gru", "blank")}
        for key, names in named.items():
            for name in names:
                if name not in models:
                    raise ValueError(f"jericho.{key}: '{name}' is not in twc.models. {suggest(name, models)}")
                if key.startswith(("compared", "probed", "also")) and not is_language_model(models[name]):
                    raise ValueError(f"jericho.{key}: '{name}' is not a language model")
        return self
