"""One agent's training on one Jericho game, as an experiment for `sweep`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import pandas as pd

from unseen.config.fields import Flag, Seed
from unseen.config.story_files import is_textworld, rules_of
from unseen.envs.downloads import UnreachableError
from unseen.envs.jericho.game import open_game
from unseen.envs.jericho.stories import FILES, PRACTICE, STORIES, check_games, practice_story
from unseen.errors import UnseenError, suggest
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import Phase
from unseen.pipeline.workspace import Workspace
from unseen.text import drift
from unseen.text.encoders import encoding_jobs
from unseen.text.experiments import TextExperiment
from unseen.text.finetuning import Tuning
from unseen.text.hub import Model
from unseen.text.inputs import cache_path, check_encoder, model_of, perturbations_of, precision_of
from unseen.text.jericho.runs import RandomRun, Story, StoryRun
from unseen.text.jericho.settings import Bursts, Jericho
from unseen.text.perturbations import PERTURBATIONS
from unseen.text.runs import Result, TextRun, read_results, write_run_list
from unseen.text.settings import HASH, TextAgent

NO_STORY = "The story file could not be downloaded. Run `unseen data jericho`, with or without `--from DIR`."
_CURVE = ["steps", "score", "best", "max_score", "episodes", "last_episodes", "crashes", "share"]
_AT_THE_END = ["reseeded", "plain", *PERTURBATIONS, *(f"{each}_changed" for each in PERTURBATIONS)]  # Of some runs.
_SETTINGS = ("steps", "episode_steps", "unseen", "probe", "words", "perturbed_episodes")  # Keys of `jericho`.


class ExtraAgent(Protocol):
    """A section of `jericho` in params.yaml that supplies its agent's run."""

    @property
    def encoder(self) -> str: ...

    def run(self, name: str, model: Model, agent: TextAgent, **spec: Any) -> TextRun: ...


def stage_path(workspace: Workspace, stage: str) -> Path:
    return workspace.artifacts / "jericho" / stage


def find_games(workspace: Workspace) -> dict[str, Path | None]:
    """The story file of each of `jericho.games` by its name, or None for one of the paper's that cannot be downloaded.

    A game given by its path is named after its file, and is checked by loading it.
    """
    games, folder, cache = workspace.params.jericho.games, STORIES.folder(workspace.root), cache_path(workspace)
    names = [Path(game).stem.lower() for game in games]
    check_games(games, workspace.root)
    if any(game.lower() in FILES for game in games):
        try:
            STORIES.provide(folder)
        except UnreachableError as error:
            played = f"game in {list(FILES)} and score.notna()"
            workspace.fall_back(f"The paper's games cannot be played: {error}", "jericho", played)
    found: dict[str, Path | None] = {}
    for name, game in zip(names, games, strict=True):
        if game.lower() in FILES:
            found[name] = folder / FILES[name] if folder.exists() else None
        elif game.lower() in PRACTICE:
            found[name] = practice_story(name, cache)
        else:
            with open_game(path := workspace.root / Path(game).expanduser()):
                found[name] = path
            if is_textworld(path) and not rules_of(path):
                print(f"{path.stem}.json is not beside {game}, so commands such as `cook` are not offered.", flush=True)
    return found


@dataclass(frozen=True)
class JerichoExperiment(TextExperiment):
    """An agent trains on a game. Its rows are the points of its learning curve.

    `agent` is `random`, `unseen`, `unseen_no_network`, or the name in `twc.models` of the encoder that the paper's
    agent reads with. The encoder is frozen, unless `finetuning` is given. With `keep_encoder`, the fine-tuned one is
    stored with the run. If `perturbed`, the trained agent also plays `perturbed_episodes` of each kind of text.
    """

    games: Mapping[str, Path | None]
    jericho: Jericho
    game: str
    seed: Seed
    agent: str = "random"
    finetuning: Bursts | None = None
    keep_encoder: Flag = False
    perturbed: Flag = False
    variant: str = "none"  # A label for its rows.

    fixed: ClassVar[tuple[str, ...]] = ("games", "jericho")

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        """Random play of the first game with the first seed, as the base of a sweep."""
        games, params = find_games(workspace), workspace.params
        return cls(workspace, games, params.jericho, next(iter(games)), params.seeds[0])

    def setting_paths(self) -> dict[str, str]:
        """Its fields from `game` on, each key of `jericho.agent`, and some keys of `jericho`, such as `steps`."""
        paths = super().setting_paths() | {name: f"jericho.{name}" for name in _SETTINGS}
        return paths | {each.name: f"jericho.agent.{each.name}" for each in fields(TextAgent)}

    def check(self) -> None:
        if self.game not in self.games:
            raise UnseenError(f"'{self.game}' is not in jericho.games. {suggest(self.game, self.games)}")
        if self.agent not in (agents := ["random", *self.jericho.extra_agents, *self.workspace.params.twc.models]):
            raise UnseenError(f"'{self.agent}' is neither an agent nor in twc.models. {suggest(self.agent, agents)}")
        if self.finetuning:
            if (encoder := self.finetuning.encoder) != self.agent:
                raise UnseenError(f"`finetuning` is for the encoder '{encoder}', not for '{self.agent}'.")
            check_encoder(self.workspace, encoder, finetuned=True)

    def phases(self) -> Iterator[Phase]:
        if self.games[self.game]:
            yield self._stage, self.jobs()

    def rows(self) -> pd.DataFrame:
        """A game without a story file has one row, which says why it did not run."""
        tuning = "finetuned" if self.finetuning else "fixed"
        who = {"seed": self.seed, "agent": self.agent, "tuning": tuning, "game": self.game, "variant": self.variant}
        games = "generated" if any(map(is_textworld, filter(None, self.games.values()))) else "benchmark"
        if not self.games[self.game]:
            missing = {"model": "", "not_run": NO_STORY, "games": games, "run": ""}
            return pd.DataFrame([who | dict.fromkeys(_CURVE + _AT_THE_END) | missing])
        result = self.result()
        about = {"model": result["settings"].get("model") or "", "not_run": "", "games": games}
        about["run"] = result["path"].relative_to(self.workspace.artifacts / "jericho").as_posix()
        points = [{name: point.get(name, math.nan) for name in _CURVE + _AT_THE_END} for point in result["curve"]]
        return pd.DataFrame([who | point | about for point in points])

    @property
    def key(self) -> str:
        return self.run.key if self.games[self.game] else ""

    @property
    def _stage(self) -> str:
        if self.agent in self.jericho.extra_agents:
            return "unseen"
        return "random" if self.agent == "random" else "train"

    @property
    def folder(self) -> Path:
        """A run that departs from params.yaml has a folder named by its key, so that no two runs share one."""
        folder = stage_path(self.workspace, self._stage)
        return folder if self._is_the_studys() else folder / self.key

    def _is_the_studys(self) -> bool:
        study, first = self.workspace.params.jericho, self.game == next(iter(self.games))
        steps = study.steps if first else study.other_steps
        usual = replace(study, steps=(study.random_steps or study.other_steps) if self.agent == "random" else steps)
        tuning = study.compared, False
        if first and self.agent in (study.probed.encoder, *study.also_tuned):
            tuning = replace(study.probed, encoder=self.agent), self.agent == study.probed.encoder
        is_usual = self.jericho == usual and (self.finetuning, self.keep_encoder) in [(None, False), tuning]
        is_usual |= self._stage == "unseen" and self.jericho == study
        return is_usual and self.perturbed == (first and self.agent in (HASH, study.probed.encoder))

    @property
    def run(self) -> TextRun:
        workspace, jericho, agent = self.workspace, self.jericho, self.jericho.agent
        if not (path := self.games[self.game]):
            raise UnseenError(NO_STORY)
        story = Story(self.game, path, cache_path(workspace))
        spec: dict[str, Any] = {"name": self.agent, "games": story, "seed": self.seed}
        extra: ExtraAgent | None = jericho.extra_agents.get(self.agent)
        if extra:
            return extra.run(model=model_of(workspace, extra.encoder), agent=agent, **spec)
        cost = jericho.steps * (1 if agent.pooled else 2.5)
        spec |= {"steps": jericho.steps, "episode_steps": jericho.episode_steps, "relative_cost": cost}
        if self.agent == "random":
            return RandomRun(**spec, at_once=agent.at_once, phrases=agent.phrases)
        if bursts := self.finetuning:
            spec |= {
                "finetuned": True,
                "tuning": Tuning(bursts.learning_rate, bursts.bursts, bursts.updates, bursts.batch),
                "words": list(dict.fromkeys([*drift.WORDS, *jericho.words])),
                "probe": jericho.probe,
                "kept": self.keep_encoder,
                "relative_cost": jericho.steps * (7 if self.keep_encoder else 3),
                "heavy": self.keep_encoder,  # RoBERTa, with its gradients and Adam's moments, takes 3 GB.
            }
        if self.perturbed and jericho.perturbed_episodes:
            spec |= {"perturbed_episodes": jericho.perturbed_episodes, "perturbations": perturbations_of(workspace)}
        return StoryRun(**spec, model=model_of(workspace, self.agent), agent=agent, precision=precision_of(workspace))


def list_runs(workspace: Workspace, stage: str, rows: pd.DataFrame) -> None:
    """Record the runs behind a sweep's rows as those of `stage`, which is `random`, `train`, `unseen` or `transfer`."""
    paths = [path.removeprefix(f"{stage}/") for path in rows["run"].unique() if path.startswith(f"{stage}/")]
    write_run_list(stage_path(workspace, stage), paths)


def kept_encoders(workspace: Workspace) -> list[Result]:
    """The results of the listed runs whose fine-tuned encoder was stored, in `result["path"] / "encoder"`."""
    return [each for each in read_results(stage_path(workspace, "train")) if (each["path"] / "encoder").is_dir()]


def encode_phrases(workspace: Workspace, games_of: Mapping[str, Sequence[str]]) -> None:
    """For each encoder, cache the vectors of the phrases that random play saw in its games.

    Batches are several times as fast as encoding each phrase when an agent first meets it.
    """
    results, pooled = read_results(stage_path(workspace, "random")), workspace.params.jericho.agent.pooled
    jobs: dict[Path, Job] = {}
    for encoder, games in games_of.items():
        if phrases := {phrase for each in results if each["game"] in games for phrase in each["phrases"]}:
            source = model_of(workspace, encoder).source
            jobs |= encoding_jobs(source, pooled, cache_path(workspace), precision_of(workspace), phrases)
    run_jobs("encode", list(jobs.values()), workspace.executor)
