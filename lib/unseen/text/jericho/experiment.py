"""One agent's training on one Jericho game, as an experiment for `sweep`."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unseen.config.loading import replace_settings
from unseen.config.story_files import is_textworld, rules_of
from unseen.envs.downloads import UnreachableError
from unseen.envs.jericho.game import open_game
from unseen.envs.jericho.stories import FILES, PRACTICE, STORIES, check_games, practice_story
from unseen.errors import UnseenError, suggest
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.jobs import Job
from unseen.pipeline.workspace import Workspace
from unseen.text import drift
from unseen.text.encoders import frozen, identity
from unseen.text.finetuning import Tuning
from unseen.text.hub import cache_path, located
from unseen.text.jericho.playing import Exploration, JerichoEnvironment, explore, play_at_random, train
from unseen.text.jericho.settings import Bursts, Jericho
from unseen.text.memo import fill_in_batches
from unseen.text.perturbations import PERTURBATIONS, Perturbations
from unseen.text.runs import Result, Run, read_result, read_results, run_jobs_of, write_run_list
from unseen.text.settings import HASH, WORDS, TextAgent

NO_STORY = "The story file could not be downloaded. Run `unseen data jericho`, with or without `--from DIR`."
_CURVE = ["steps", "score", "best", "max_score", "episodes", "last_episodes", "crashes", "share"]
_AT_THE_END = ["reseeded", "plain", *PERTURBATIONS]  # Scores that some runs have at their last point.
_SETTINGS = TextAgent, Tuning, Exploration
NO_NETWORK = "unseen_no_network"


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
            with open_game(path := workspace.root / Path(game).expanduser(), cache):
                found[name] = path
            if is_textworld(name) and not rules_of(path):
                print(f"{path.stem}.json is not beside {game}, so commands such as `cook` are not offered.", flush=True)
    return found


@dataclass(frozen=True)
class JerichoExperiment:
    """An agent trains on a game. Its rows are the points of its learning curve.

    `agent` is `random`, `unseen`, `unseen_no_network`, or the name in `twc.models` of the encoder that the paper's
    agent reads with. The encoder is frozen, unless `finetuning` is given. With `keep_encoder`, the fine-tuned one is
    stored with the run. If `perturbed`, the trained agent also plays `perturbed_episodes` of each kind of text.
    """

    workspace: Workspace
    games: Mapping[str, Path | None]
    settings: Jericho
    game: str
    seed: int
    agent: str = "random"
    finetuning: Bursts | None = None
    keep_encoder: bool = False
    perturbed: bool = False

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        """Random play of the first game with the first seed, as the base of a sweep."""
        games, params = find_games(workspace), workspace.params
        return cls(workspace, games, params.jericho, next(iter(games)), params.seeds[0])

    def replace(self, **settings: Any) -> Self:
        """A setting is a field from `game` on, a key of `jericho.agent`, or a key of `jericho` such as `steps`."""
        own = ["game", "seed", "agent", "finetuning", "keep_encoder", "perturbed"]
        of_part = ["steps", "episode_steps", "unseen", "probe", "words", "perturbed_episodes"]
        of_agent = [each.name for each in fields(TextAgent)]
        for name in settings:
            if name not in (known := [*own, *of_part, *of_agent]):
                raise UnseenError(f"a Jericho experiment has no setting '{name}'. {suggest(name, known)}")

        def given(names: Sequence[str]) -> dict[str, Any]:
            return {name: settings[name] for name in names if name in settings}

        network = replace_settings(self.settings.agent, **given(of_agent))
        new = replace(self, settings=replace_settings(self.settings, agent=network, **given(of_part)), **given(own))
        replace_settings(self.workspace.params, seeds=(new.seed,))
        if new.game not in new.games:
            raise UnseenError(f"'{new.game}' is not in jericho.games. {suggest(new.game, new.games)}")
        if new.agent not in (agents := ["random", "unseen", NO_NETWORK, *self.workspace.params.twc.models]):
            raise UnseenError(f"'{new.agent}' is neither an agent nor in twc.models. {suggest(new.agent, agents)}")
        if new.finetuning and new.finetuning.encoder != new.agent:
            raise UnseenError(f"`finetuning` is for the encoder '{new.finetuning.encoder}', not for '{new.agent}'.")
        return new

    def phases(self) -> Iterator[tuple[str, dict[Path, Job]]]:
        if story := self.games[self.game]:
            run = self._run(story)
            yield self._stage, run_jobs_of(self._folder(run), [run])

    def rows(self) -> pd.DataFrame:
        """A game without a story file has one row, which says why it did not run."""
        tuning = "finetuned" if self.finetuning else "fixed"
        who = {"seed": self.seed, "agent": self.agent, "tuning": tuning, "game": self.game}
        games = "generated" if any(each in PRACTICE or is_textworld(each) for each in self.games) else "benchmark"
        if not (story := self.games[self.game]):
            missing = {"model": "", "not_run": NO_STORY, "games": games, "run": ""}
            return pd.DataFrame([who | dict.fromkeys(_CURVE + _AT_THE_END) | missing])
        run = self._run(story)
        result = read_result(path := run.path(self._folder(run)))
        about = {"model": result["settings"].get("model", ""), "not_run": "", "games": games}
        about["run"] = path.relative_to(self.workspace.artifacts / "jericho").as_posix()
        points = [{name: point.get(name, math.nan) for name in _CURVE + _AT_THE_END} for point in result["curve"]]
        return pd.DataFrame([who | point | about for point in points])

    @property
    def _stage(self) -> str:
        return {"random": "random", "unseen": "unseen", NO_NETWORK: "unseen"}.get(self.agent, "train")

    def _folder(self, run: Run) -> Path:
        """A run that departs from params.yaml has a folder named by its key, so that no two runs share one."""
        study, first = self.workspace.params.jericho, self.game == next(iter(self.games))
        usual = replace(study, steps=study.steps if first and self.agent != "random" else study.other_steps)
        tuning = study.compared, False
        if first and self.agent in (study.probed.encoder, *study.also_tuned):
            tuning = replace(study.probed, encoder=self.agent), self.agent == study.probed.encoder
        is_usual = self.settings == usual and (self.finetuning, self.keep_encoder) in [(None, False), tuning]
        is_usual |= self._stage == "unseen" and self.settings == study
        is_usual &= self.perturbed == (first and self.agent in (HASH, study.probed.encoder))
        folder = stage_path(self.workspace, self._stage)
        return folder if is_usual else folder / run.key

    def _run(self, story: Path) -> Run:
        settings, agent = self.settings, self.settings.agent
        environment = JerichoEnvironment(self.game, story, cache_path(self.workspace), self.seed)
        terms: dict[str, Any] = {"budget": settings.steps, "limit": settings.episode_steps}
        if self.agent == "random":
            terms |= {"at_once": agent.at_once, "read": agent.phrases}
            return Run("random", "fixed", environment, functools.partial(play_at_random, **terms), terms)
        work: Any = train
        encoder, tuning, cost, about = self.agent, None, settings.steps, {}
        if self.agent in ("unseen", NO_NETWORK):
            ours = settings.unseen
            exploration = Exploration(ours.steps, ours.total_steps, ours.episode_steps, ours.breadth, ours.trust)
            work, terms = explore, {"ours": exploration}
            encoder, cost = ours.encoder, ours.steps * (1 + (self.game == next(iter(self.games))))
        elif bursts := self.finetuning:
            tuning = Tuning(bursts.learning_rate, bursts.bursts, bursts.updates, bursts.batch)
            words = list(dict.fromkeys([*drift.WORDS, *settings.words]))
            terms |= {"tuning": tuning, "kept": self.keep_encoder, "probe": settings.probe, "words": words}
            cost *= 2 + 3 * self.keep_encoder
        source, terms = None, terms | {"agent": agent}
        if self.agent != NO_NETWORK:
            source = located(self.workspace, model := self.workspace.params.twc.models[encoder])
            about = {"model": model, "revision": identity(source)}
        stored = {key: asdict(each) if isinstance(each, _SETTINGS) else each for key, each in terms.items()}
        if self.perturbed and work is train and (episodes := settings.perturbed_episodes):
            terms |= {"perturbed_episodes": episodes, "perturbations": Perturbations.of(self.workspace)}
            stored |= {"perturbed_episodes": episodes, "perturbations": terms["perturbations"].identity}
        return Run(
            self.agent,
            "finetuned" if tuning else "fixed",
            environment,
            functools.partial(work, source=source, **terms),
            stored | about,
            cost,
            heavy=bool(tuning) and self.keep_encoder,  # RoBERTa, with its gradients and Adam's moments, takes 3 GB.
        )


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
    wanted: dict[str, set[str]] = {}
    for result in read_results(stage_path(workspace, "random")):
        for encoder in [name for name, games in games_of.items() if result["game"] in games]:
            wanted.setdefault(located(workspace, workspace.params.twc.models[encoder]), set()).update(result["phrases"])
    pooled, cache = workspace.params.jericho.agent.reader == "mean", cache_path(workspace)
    work = [
        (functools.partial(frozen, source, pooled, cache), phrases, 1 if source.startswith((HASH, WORDS)) else 50)
        for source, phrases in wanted.items()
    ]
    fill_in_batches("encode", work, workspace.executor, size=400)


def paraphrase_common(workspace: Workspace, game: str) -> None:
    """Paraphrase in batches what most seeds of random play saw. Any other phrase is paraphrased when it is met."""
    seen = [each["phrases"] for each in read_results(stage_path(workspace, "random")) if each["game"] == game]
    common = [phrase for phrase, count in Counter(itertools.chain(*seen)).items() if 2 * count > len(seen)]
    run_jobs("paraphrase", list(Perturbations.of(workspace).jobs(common).values()), workspace.executor)
