"""One agent's training on one Jericho game, as an experiment for `sweep`."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from unseen.config.loading import replace_settings
from unseen.config.schema import HASH, WORDS, Bursts, Jericho, JerichoUnseen, TextAgent
from unseen.config.seeds import generator
from unseen.config.workspace import Workspace
from unseen.envs.downloads import UnreachableError
from unseen.envs.jericho.admissible import rules_of
from unseen.envs.jericho.game import JerichoGame, open_game
from unseen.envs.jericho.stories import FILES, PRACTICE, STORIES, check_games, practice_story
from unseen.errors import UnseenError, suggest
from unseen.files import checksum
from unseen.pipeline.jobs import Job, report_share
from unseen.text import drift
from unseen.text.encoders import frozen, identity
from unseen.text.exploration import Explorer, ExploringAgent, ReturningGame
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.hub import cache_path, located
from unseen.text.memo import fill_in_batches
from unseen.text.play import Random, Views, play
from unseen.text.runs import Result, Run, read_result, read_results, run_jobs_of, write_run_list
from unseen.text.training import Trainer

NO_STORY = "The story file could not be downloaded. Run `unseen data jericho`, with or without `--from DIR`."
_POINTS = 10  # On a learning curve.
_PROBES = (0.5, 1.0)  # The shares of training at which a fine-tuned encoder's word vectors are stored, after the start.
_CURVE = ["steps", "score", "best", "max_score", "episodes", "last_episodes", "crashes", "share"]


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
            workspace.go_without(f"The paper's games cannot be played: {error}", "jericho", played)
    found: dict[str, Path | None] = {}
    for name, game in zip(names, games, strict=True):
        if game.lower() in FILES:
            found[name] = folder / FILES[name] if folder.exists() else None
        elif game.lower() in PRACTICE:
            found[name] = practice_story(name, cache)
        else:
            with open_game(path := workspace.root / Path(game).expanduser(), cache):
                found[name] = path
            if name.startswith("tw-") and not rules_of(path):
                print(f"{path.stem}.json is not beside {game}, so commands such as `cook` are not offered.", flush=True)
    return found


@dataclass(frozen=True)
class JerichoEnvironment:
    """One game, and the seed that plays it."""

    name: str
    story: Path
    cache: Path
    seed: int

    @property
    def origin(self) -> dict[str, Any]:
        return {"game": self.name}

    @property
    def identity(self) -> list[object]:
        return [*map(checksum, [self.story, *rules_of(self.story)]), self.seed]


@dataclass(frozen=True)
class JerichoExperiment:
    """An agent trains on a game. Its rows are the points of its learning curve.

    `agent` is `random`, `unseen`, or the name in `twc.models` of the encoder that the paper's agent reads with. The
    encoder is frozen, unless `finetuning` is given. With `keep_encoder`, the fine-tuned one is stored with the run.
    """

    workspace: Workspace
    games: Mapping[str, Path | None]
    settings: Jericho
    game: str
    seed: int
    agent: str = "random"
    finetuning: Bursts | None = None
    keep_encoder: bool = False

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        """Random play of the first game with the first seed, as the base of a sweep."""
        games, params = find_games(workspace), workspace.params
        return cls(workspace, games, params.jericho, next(iter(games)), params.seeds[0])

    def replace(self, **settings: Any) -> Self:
        """A setting is a field from `game` on, a key of `jericho.agent`, or a key of `jericho` such as `steps`."""
        own = ["game", "seed", "agent", "finetuning", "keep_encoder"]
        of_part = ["steps", "episode_steps", "unseen", "probe", "words"]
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
        if new.agent not in (agents := ["random", "unseen", *self.workspace.params.twc.models]):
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
        games = "generated" if any(each in PRACTICE or each.startswith("tw-") for each in self.games) else "benchmark"
        if not (story := self.games[self.game]):
            missing = {"model": "", "not_run": NO_STORY, "games": games, "run": ""}
            return pd.DataFrame([who | dict.fromkeys(_CURVE) | missing])
        run = self._run(story)
        result = read_result(path := run.path(self._folder(run)))
        about = {"model": result["settings"].get("model", ""), "not_run": "", "games": games}
        about["run"] = path.relative_to(self.workspace.artifacts / "jericho").as_posix()
        return pd.DataFrame([who | {name: point[name] for name in _CURVE} | about for point in result["curve"]])

    @property
    def _stage(self) -> str:
        return "random" if self.agent == "random" else "train"

    def _folder(self, run: Run) -> Path:
        """A run that departs from params.yaml has a folder named by its key, so that no two runs share one."""
        study, first = self.workspace.params.jericho, self.game == next(iter(self.games))
        probed = first and self.agent == study.probed.encoder
        usual = replace(study, steps=study.steps if first and self.agent != "random" else study.other_steps)
        tunings = [(None, False), (study.probed, True) if probed else (study.compared, False)]
        folder = stage_path(self.workspace, self._stage)
        return (
            folder if self.settings == usual and (self.finetuning, self.keep_encoder) in tunings else folder / run.key
        )

    def _run(self, story: Path) -> Run:
        settings, agent = self.settings, self.settings.agent
        environment = JerichoEnvironment(self.game, story, cache_path(self.workspace), self.seed)
        terms: dict[str, Any] = {"budget": settings.steps, "limit": settings.episode_steps}
        if self.agent == "random":
            terms |= {"at_once": agent.at_once, "read": agent.phrases}
            return Run("random", "fixed", environment, functools.partial(_play_at_random, **terms), terms)
        work: Any = _train
        encoder, tuning, cost = self.agent, None, settings.steps
        if self.agent == "unseen":
            work, terms = _train_unseen, {"ours": settings.unseen}
            encoder, cost = settings.unseen.encoder, 4 * settings.unseen.steps
        elif bursts := self.finetuning:
            tuning = Tuning(bursts.learning_rate, bursts.bursts, bursts.updates, bursts.batch)
            words = list(dict.fromkeys([*drift.WORDS, *settings.words]))
            terms |= {"tuning": tuning, "kept": self.keep_encoder, "probe": settings.probe, "words": words}
            cost *= 2 + self.keep_encoder
        model = self.workspace.params.twc.models[encoder]
        source, terms = located(self.workspace, model), terms | {"agent": agent}
        stored = {key: asdict(value) if is_dataclass(value) else value for key, value in terms.items()}  # type: ignore[arg-type]
        return Run(
            self.agent,
            "finetuned" if tuning else "fixed",
            environment,
            functools.partial(work, source=source, **terms),
            stored | {"model": model, "revision": identity(source)},
            cost,
            heavy=bool(tuning) and self.keep_encoder,  # RoBERTa, with its gradients and Adam's moments, takes 4 GB.
        )


def list_runs(workspace: Workspace, stage: str, rows: pd.DataFrame) -> None:
    """Record the runs behind a sweep's rows as those of `stage`, which is `random`, `train` or `transfer`."""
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


def learning_curve(rounds: Iterator[float], games: Sequence[JerichoGame]) -> Iterator[dict[str, Any]]:
    """`rounds` plays an episode of each of `games`, and yields the share of its steps that it has spent.

    A point's score is the mean of the last tenth of the episodes so far.
    """
    scores: list[int] = []
    steps = point = 0
    for share in rounds:
        scores += [game.score for game in games]
        steps += sum(game.moves for game in games)
        last = scores[-max(len(games), math.ceil(len(scores) / 10)) :]
        while point < min(int(share * _POINTS), _POINTS):
            point += 1
            yield {
                "share": point / _POINTS,
                "steps": steps,
                "score": float(np.mean(last)),
                "best": max(scores),
                "max_score": games[0].max_score,
                "episodes": len(scores),
                "last_episodes": len(last),
                "crashes": sum(game.crashes for game in games),
            }
        report_share(min(share, 1.0))


def _play_at_random(environment: JerichoEnvironment, budget: int, limit: int, at_once: int, read: int) -> Result:
    """The result also lists the phrases that it saw."""
    phrases: set[str] = set()

    def collect(views: Views, *_: object) -> None:
        for view in views.values():
            phrases.update(view.commands, *view.texts(read))

    def rounds(games: Sequence[JerichoGame]) -> Iterator[float]:
        spent, random = 0, generator("random play", environment.seed)
        while spent < budget:
            spent += sum(each.moves for each in play(Random(), games, limit, random, watch=collect))
            yield spent / budget

    with open_game(environment.story, environment.cache) as interpreter:
        games = [JerichoGame(interpreter, environment.seed) for _ in range(at_once)]
        curve = list(learning_curve(rounds(games), games))
    return {"curve": curve, "phrases": sorted(phrases)}


def _train_unseen(environment: JerichoEnvironment, source: str, agent: TextAgent, ours: JerichoUnseen) -> Result:
    """The budget counts the commands that it chooses, and not those that it replays."""
    seed, encoder = environment.seed, frozen(source, agent.reader == "mean", environment.cache)

    def rounds(games: Sequence[JerichoGame]) -> Iterator[float]:
        explorer = Explorer(ours.breadth, generator("returns", seed))
        returning = [ReturningGame(game, explorer) for game in games]
        trainer = Trainer(zip(returning).__next__, agent, seed, encoder)
        trainer.agent = ExploringAgent(trainer.agent, returning, ours.trust)
        for share in trainer.until(ours.steps, ours.episode_steps):
            explorer.breadth = ours.breadth * max(1 - share, 0)
            yield share

    with open_game(environment.story, environment.cache) as interpreter:
        games = [JerichoGame(interpreter, seed) for _ in range(agent.at_once)]
        return {"curve": list(learning_curve(rounds(games), games))}


def _train(
    environment: JerichoEnvironment,
    source: str,
    agent: TextAgent,
    budget: int,
    limit: int,
    tuning: Tuning | None = None,
    kept: bool = False,
    probe: str = "",
    words: Sequence[str] = (),
) -> Result:
    """The paper's agent. A fine-tuned encoder's vectors of `words` are stored, and so is the encoder if `kept`."""
    pooled = agent.reader == "mean"
    tuned = Tuned(source, pooled, tuning) if tuning else None
    result: Result = {"curve": [], "probes": []}

    def store_words(steps: int) -> None:
        if tuned:
            with torch.no_grad():
                vectors = tuned(drift.in_context(words, probe))
            result.setdefault("words", []).append([tokens.mean(0).numpy() for tokens in vectors])
            result["probes"].append({"steps": steps})

    store_words(0)
    with open_game(environment.story, environment.cache) as interpreter:
        games = [JerichoGame(interpreter, environment.seed) for _ in range(agent.at_once)]
        pretrained = frozen(source, pooled, environment.cache)
        trainer = Trainer(zip(games).__next__, agent, environment.seed, pretrained, tuned)
        for point in learning_curve(trainer.until(budget, limit), games):
            result["curve"].append(point)
            if point["share"] in _PROBES and all(point["steps"] != each["steps"] for each in result["probes"]):
                store_words(point["steps"])
    if tuned and np.array_equal(result["words"][0], result["words"][-1]):
        raise UnseenError(f"fine-tuning left {source} as it was. Raise its learning rate in params.yaml.")
    if tuned:
        tuned.optimizer.state.clear()  # Twice the size of the weights, which are about to be copied.
    return result | ({"encoder": tuned.encoder} if tuned and kept else {})
