"""The other agents on TextWorld Commonsense, as an experiment to sweep: the scripts, a user's own, and `unseen`."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

from unseen.config.custom import is_agent
from unseen.config.fields import Flag
from unseen.errors import UnseenError, suggest
from unseen.pipeline.runs import Phase
from unseen.text.custom import check_class
from unseen.text.experiments import FROM_PARAMS
from unseen.text.hub import Model
from unseen.text.inputs import check_encoder, model_of, precision_of
from unseen.text.play import SCRIPTS
from unseen.text.twc.experiment import TwcExperiment, games_of, paraphrase_jobs, perturbed_phrases
from unseen.text.twc.game_set import HELD_OUT, SPLITS
from unseen.text.twc.runs import AgentRun, CustomRun, ScriptRun, TwcGames


class ExtraAgent(Protocol):
    """The section `twc.unseen` of params.yaml, which supplies its agent's run."""

    @property
    def encoder(self) -> str: ...

    @property
    def generated_games(self) -> int: ...

    def run(self, model: Model, memory: bool, **spec: Any) -> AgentRun: ...


@dataclass(frozen=True)
class AgentExperiment(TwcExperiment):
    """One run of an agent other than the paper's. `sweep` may vary its fields.

    For `unseen` it may also vary `encoder`, `episodes`, `discount`, `patience` and `analogy`, from `twc.unseen`.
    """

    agent: str = "unseen"  # Or `random`, `no_repeat`, a name in twc.agents, or a FILE.py:CLASS.
    memory: Flag = True  # Whether `unseen` remembers what it has tried.
    perturbed: Flag = True  # It also plays perturbed text, which needs the paraphraser. The scripts never do.
    unseen: ExtraAgent = FROM_PARAMS

    sections: ClassVar[dict[str, str]] = {"unseen": ""}
    fixed: ClassVar[tuple[str, ...]] = ("stage", "generated_games")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fill(unseen=self.workspace.params.twc.unseen)

    def check(self) -> None:
        super().check()
        custom = self.workspace.params.twc.agents
        if self.agent == "unseen":
            check_encoder(self.workspace, self.unseen.encoder)
        elif changed := next(iter(self._changes()), None):
            raise UnseenError(f"'{changed}' is a setting of `unseen`, not of '{self.agent}'.")
        elif self.agent in custom or is_agent(self.agent):
            check_class(custom.get(self.agent, self.agent), "act")
        elif self.agent not in SCRIPTS:
            advice = suggest(self.agent, [*SCRIPTS, "unseen", *custom])
            raise UnseenError(f"'{self.agent}' is not a text agent. {advice}")

    def phases(self) -> Iterator[Phase]:
        run, jobs = self.run, self.jobs()  # A missing model stops the sweep here, before any work.
        if run.perturbed:
            yield "paraphrase", paraphrase_jobs(self.workspace)
            yield from run.encoding_phases(self._commands(), perturbed_phrases(self.workspace)["commands"])
        yield "play", jobs

    @property
    def run(self) -> AgentRun:
        twc = self.workspace.params.twc
        if self.agent in SCRIPTS:
            return ScriptRun(**self._spec(self.agent, {}, ()), baseline=self.agent)
        perturbed = ("valid", "test") if self.difficulty == twc.focus else ("test",)
        spec = self._spec(self.agent.rpartition(":")[2].lower(), self._changes(), perturbed if self.perturbed else ())
        spec["precision"] = precision_of(self.workspace)
        if self.agent == "unseen":
            return self.unseen.run(model_of(self.workspace, self.unseen.encoder), self.memory, **spec)
        return CustomRun(**spec, model=twc.agents.get(self.agent, self.agent), episodes=twc.episodes)

    def _changes(self) -> dict[str, Any]:
        return self.changes if self.memory else self.changes | {"memory": False}

    def _commands(self) -> frozenset[str]:
        """Those of all the stored games."""
        twc = self.workspace.params.twc
        played = [self._with_held_out(games_of(self.workspace, each)) for each in twc.games.difficulties]
        splits = (*SPLITS, HELD_OUT)
        return frozenset().union(*(games.commands(split, twc.agent.phrases) for games in played for split in splits))

    def _spec(self, base_name: str, changes: dict[str, Any], perturbed: tuple[str, ...]) -> dict[str, Any]:
        spec = super()._spec(base_name, changes, perturbed)
        return spec if self.sampled else spec | {"games": self._with_held_out(spec["games"])}

    def _with_held_out(self, games: TwcGames) -> TwcGames:
        """The held-out games are dealt in turn to the difficulties."""
        dealt: Iterator[str] = itertools.islice(
            itertools.cycle(self.workspace.params.twc.games.difficulties), self.unseen.generated_games
        )
        return replace(games, held_out=list(dealt).count(games.difficulty))
