"""The section `jericho.unseen` of params.yaml."""

from typing import TYPE_CHECKING, Any

from unseen.config.fields import Amount, Count, Name, Natural, settings
from unseen.text.settings import TextAgent

if TYPE_CHECKING:
    from unseen.text.hub import Model
    from unseen.text.runs import TextRun


@settings
class ExplorerSettings:
    encoder: Name
    steps: Count
    episode_steps: Count
    breadth: Amount
    trust: Amount
    total_steps: Count
    other_seeds: Natural  # How many seeds play each game after the first. It chooses runs, and is in no run's key.

    def run(self, name: str, model: "Model", agent: TextAgent, **spec: Any) -> "TextRun":
        from unseen.extras.explorer.run import ExplorerRun  # It needs torch, and reading params does not.

        return ExplorerRun(
            **spec,
            name=name,
            model=None if name == "unseen_no_network" else model,
            agent=agent,
            steps=self.steps,
            total_steps=self.total_steps,
            episode_steps=self.episode_steps,
            breadth=self.breadth,
            trust=self.trust,
            relative_cost=self.steps,
        )
