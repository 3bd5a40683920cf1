"""The other agents on TextWorld Commonsense, as an experiment to sweep: `unseen`, the baselines, and a user's own."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import pandas as pd
import torch

from unseen.config.custom import is_agent
from unseen.config.loading import replace_settings
from unseen.config.seeds import generator
from unseen.errors import UnseenError, suggest
from unseen.extras.tidier.settings import TextUnseen
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace
from unseen.text.custom import CustomAgent, check_class
from unseen.text.encoders import frozen, identity
from unseen.text.hub import cache_path, located
from unseen.text.memo import fill_jobs
from unseen.text.ours import Sense, Unseen, gather, words_of
from unseen.text.perturbations import PERTURBATIONS, Perturbations
from unseen.text.play import CONTROLS, Agent
from unseen.text.runs import Result, Run, run_jobs_of
from unseen.text.settings import HASH
from unseen.text.twc.evaluation import (
    TwcEnvironment,
    check_settings,
    default_name,
    paraphrase_jobs,
    perturbed_phrases,
    result_rows,
)
from unseen.text.twc.games import HELD_OUT, SPLITS, GameSet, stage_path
from unseen.text.twc.settings import TEXT_AGENTS

_SCORED = (*SPLITS, HELD_OUT)
_UNSEEN = ("encoder", "episodes", "discount", "patience", "analogy", "memory")


@dataclass(frozen=True)
class AgentExperiment:
    """One run of an agent other than the paper's. `sweep` may vary the fields below.

    For `unseen` it may also vary `encoder`, `episodes`, `discount`, `patience` and `analogy`, which come from
    `twc.unseen` in params.yaml, and `memory`, which is True.
    """

    workspace: Workspace
    stage: str  # The folder of artifacts/twc that keeps the runs.
    agent: str = "unseen"  # Or `random`, `no_repeat`, a name in twc.agents, or a FILE.py:CLASS.
    difficulty: str = ""  # By default, twc.focus.
    seed: int = 0
    name: str = ""  # In the tables. By default, the agent's name and the changed settings.
    changes: dict[str, Any] = field(default_factory=dict)
    sampled: bool = False  # It plays its seed's sampled games, and no perturbed text.

    def replace(self, **settings: Any) -> Self:
        own = {each.name for each in fields(self)} - {"workspace", "stage", "changes"}
        check_settings(self.workspace, settings, [*own, *_UNSEEN])
        changes = self.changes | {name: value for name, value in settings.items() if name not in own}
        changed = dataclasses.replace(self, **{name: settings[name] for name in own & set(settings)}, changes=changes)
        changed._check()
        return changed

    def phases(self) -> Iterator[tuple[str, dict[Path, Job]]]:
        run = self._run()  # A missing model stops the sweep here, before any work.
        yield "paraphrase", {} if self.agent in CONTROLS or self.sampled else paraphrase_jobs(self.workspace)
        if self.agent == "unseen" and not self.sampled:
            yield from self._encoding_phases()
        else:
            yield from (("encode words", {}), ("encode things and places", {}))
        yield "play", run_jobs_of(stage_path(self.workspace, self.stage), [run])

    def rows(self) -> pd.DataFrame:
        return result_rows(self._run(), stage_path(self.workspace, self.stage))

    def _check(self) -> None:
        custom = self.workspace.params.twc.agents
        if self.agent == "unseen":
            self._unseen()
        elif self.changes:
            raise UnseenError(f"'{next(iter(self.changes))}' is a setting of `unseen`, not of '{self.agent}'.")
        elif self.agent in custom or is_agent(self.agent):
            check_class(custom.get(self.agent, self.agent), "act")
        elif self.agent not in CONTROLS:
            raise UnseenError(f"'{self.agent}' is not a text agent. {suggest(self.agent, [*TEXT_AGENTS, *custom])}")

    def _unseen(self) -> tuple[TextUnseen, str]:
        """Its settings, and where its encoder is."""
        twc = self.workspace.params.twc
        settings = replace_settings(twc.unseen, **{key: each for key, each in self.changes.items() if key != "memory"})
        return settings, located(self.workspace, twc.models.get(settings.encoder, HASH))

    def _run(self) -> Run:
        self._check()
        twc = self.workspace.params.twc
        environment = TwcEnvironment.of(self.workspace, self.difficulty or twc.focus, self.seed, self.sampled)
        perturbed = () if self.sampled else ("valid", "test") if environment.difficulty == twc.focus else ("test",)
        settings: dict[str, Any] = {"perturbed": perturbed}
        if self.agent in CONTROLS:
            work, settings = functools.partial(_baseline, name=self.agent), {"baseline": self.agent}
        elif self.agent == "unseen":
            (ours, source), memory = self._unseen(), self.changes.get("memory", True)
            work = functools.partial(_ours, source=source, settings=ours, memory=memory, perturbed=perturbed)
            settings |= {"model": twc.models.get(ours.encoder, HASH), "revision": identity(source)}
            settings |= {"agent": asdict(ours), "memory": memory}
        else:
            source = twc.agents.get(self.agent, self.agent)
            work = functools.partial(_custom, source=source, episodes=twc.episodes, perturbed=perturbed)
            settings |= {"model": source, "episodes": twc.episodes}
        name = self.name or default_name(self.agent.rpartition(":")[2].lower(), self.changes)
        return Run(name, "fixed", environment, work, settings)

    def _encoding_phases(self) -> Iterator[tuple[str, dict[Path, Job]]]:
        """`unseen` needs the vectors of a command's words to tell which things and places it names."""
        twc, game_set, source = self.workspace.params.twc, GameSet.of(self.workspace), self._unseen()[1]
        opener = functools.partial(frozen, source, True, cache_path(self.workspace))
        plain = frozenset(
            command
            for difficulty in twc.games.difficulties
            for split in _SCORED
            for command in game_set.phrases(difficulty, split, twc.agent.phrases)[0]
        )
        commands = plain | Perturbations.of(self.workspace).variants(perturbed_phrases(self.workspace)["commands"])
        words = {word for command in commands for word in words_of(command)[0]}
        yield "encode words", fill_jobs([(opener, words, 1)], size=200)
        phrases = _things_and_places(source, cache_path(self.workspace), plain, commands)
        yield "encode things and places", fill_jobs([(opener, phrases, 1)], size=200)


@functools.lru_cache(maxsize=4)  # Every seed and difficulty asks for the same.
def _things_and_places(source: str, cache: Path, plain: frozenset[str], commands: frozenset[str]) -> set[str]:
    return Sense(frozen(source, True, cache), plain).phrases(sorted(commands))


def _scores(environment: TwcEnvironment, agent: Agent, perturbed: Sequence[str]) -> Result:
    scores = [environment.score(agent, split) for split in (SPLITS if environment.game_set.is_sampled else _SCORED)]
    return {"scores": scores + [environment.score(agent, split, each) for split in perturbed for each in PERTURBATIONS]}


def _baseline(environment: TwcEnvironment, name: str) -> Result:
    return _scores(environment, CONTROLS[name](), ())


def _ours(
    environment: TwcEnvironment, source: str, settings: TextUnseen, memory: bool, perturbed: Sequence[str]
) -> Result:
    games = environment.game_set.open(environment.difficulty, "train")
    encoder = frozen(source, True, environment.game_set.cache)
    experience = gather(games, settings.episodes, environment.steps, encoder, generator("unseen", environment.seed))
    return _scores(environment, Unseen(experience, settings, memory), perturbed)


def _custom(environment: TwcEnvironment, source: str, episodes: int, perturbed: Sequence[str]) -> Result:
    torch.manual_seed(environment.seed)  # In case the agent has a network.
    agent, games = CustomAgent(source), environment.game_set.open(environment.difficulty, "train")
    agent.train(games, episodes, environment.steps, generator("custom text agent", environment.seed))
    return _scores(environment, agent, perturbed)
