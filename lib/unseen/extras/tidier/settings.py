"""The section `twc.unseen` of params.yaml."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from unseen.config.fields import Amount, Count, Name, Probability, settings

if TYPE_CHECKING:
    from unseen.text.hub import Model
    from unseen.text.twc.runs import AgentRun


@settings
class TidierSettings:
    encoder: Name
    episodes: Count
    discount: Probability
    patience: Probability
    analogy: Amount
    generated_games: Annotated[Count, Field(ge=3)]

    def run(self, model: "Model", memory: bool, **spec: Any) -> "AgentRun":
        # These need torch, and reading params does not.
        from unseen.extras.tidier.agent import Weights
        from unseen.extras.tidier.run import TidierRun

        weights = Weights(self.discount, self.patience, self.analogy)
        return TidierRun(**spec, model=model, episodes=self.episodes, weights=weights, memory=memory)
