"""Experiments on TextWorld Commonsense: what they share, and that of the paper's agent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import pandas as pd
from pydantic import GetPydanticSchema

from unseen.config.fields import DISTINCT, Amount, Count, Flag, Natural
from unseen.errors import UnseenError, suggest
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import Phase
from unseen.pipeline.workspace import Workspace
from unseen.text import drift
from unseen.text.custom import check_class
from unseen.text.encoders import encoding_jobs
from unseen.text.experiments import FROM_PARAMS, TextExperiment
from unseen.text.finetuning import Tuning
from unseen.text.inputs import check_encoder, model_of, perturbations_of, precision_of
from unseen.text.settings import HASH, TextAgent
from unseen.text.twc.game_set import SEEN, SPLITS
from unseen.text.twc.games import stage_path, stored_games
from unseen.text.twc.results import result_rows
from unseen.text.twc.runs import TwcGames
from unseen.text.twc.training import DrrnRun

# A fine-tuned experiment, if any. `check` tests it, since pydantic cannot look into a workspace.
_Followed = Annotated["DrrnExperiment | None", GetPydanticSchema(lambda _, schema_of: schema_of(Any))]


def games_of(workspace: Workspace, difficulty: str, sampled_seed: int | None = None) -> TwcGames:
    """The stored games, or those that are sampled for a seed."""
    twc, game_set = workspace.params.twc, stored_games(workspace)
    if sampled_seed is not None:
        game_set = game_set.sampled(difficulty, sampled_seed, twc.sampled.games)
    return TwcGames(game_set, difficulty, twc.games.steps, twc.evaluation_episodes)


def perturbed_splits(workspace: Workspace, difficulty: str) -> tuple[str, ...]:
    """Those that the paper's agent plays perturbed."""
    return (SEEN, "valid") if difficulty == workspace.params.twc.focus else (SEEN,)


def perturbed_phrases(workspace: Workspace) -> dict[str, set[str]]:
    """All text of `perturbed_splits`, and the commands of the test games, which other agents play perturbed."""
    twc, game_set = workspace.params.twc, stored_games(workspace)
    whole = [
        game_set.phrases(difficulty, split, twc.agent.phrases)
        for difficulty in twc.games.difficulties
        for split in perturbed_splits(workspace, difficulty)
    ]
    tests = [game_set.phrases(difficulty, "test", twc.agent.phrases) for difficulty in twc.games.difficulties]
    return {
        "commands": {each for commands, _ in whole + tests for each in commands},
        "observations and inventory": {each for _, others in whole for each in others},
    }


def paraphrase_jobs(workspace: Workspace) -> dict[Path, Job]:
    return perturbations_of(workspace).jobs(set().union(*perturbed_phrases(workspace).values()))


@dataclass(frozen=True)
class TwcExperiment(TextExperiment):
    stage: str  # The folder of artifacts/twc that keeps the runs.
    difficulty: str = field(default=FROM_PARAMS, kw_only=True)  # By default, twc.focus.
    seed: Natural = field(default=0, kw_only=True)
    sampled: Flag = field(default=False, kw_only=True)  # It plays its seed's own games, and no perturbed text.
    name: str = field(default="", kw_only=True)  # In the tables. By default, it is made from the changed settings.

    fixed: ClassVar[tuple[str, ...]] = ("stage",)

    def __post_init__(self) -> None:
        self._fill(difficulty=self.workspace.params.twc.focus)

    @property
    def folder(self) -> Path:
        return stage_path(self.workspace, self.stage)

    def check(self) -> None:
        twc = self.workspace.params.twc
        if self.difficulty not in (twc.focus, *twc.games.difficulties):  # A run by hand may leave the focus out.
            advice = suggest(self.difficulty, twc.games.difficulties)
            raise UnseenError(f"difficulty: '{self.difficulty}' is not in twc.games.difficulties. {advice}")
        if self.name and not re.fullmatch(r"\w[\w.+-]*", self.name):
            raise UnseenError(f"name: {self.name!r} names a folder, so it should have only letters, digits and _.+-")

    def rows(self) -> pd.DataFrame:
        result = self.result()
        return result_rows(result).assign(run=result["path"].relative_to(self.folder).as_posix())

    def _spec(self, base_name: str, changes: dict[str, Any], perturbed: tuple[str, ...]) -> dict[str, Any]:
        """The fields that every run here has. Its default name tells its `changes`, as in `roberta_width16`."""
        suffixes = (re.sub(r"[^\w.+-]+", "-", f"{name}{value}") for name, value in sorted(changes.items()))
        spec = {
            "name": self.name or "_".join([base_name, *suffixes]),
            "games": games_of(self.workspace, self.difficulty, self.seed if self.sampled else None),
            "seed": self.seed,
        }
        if perturbed and not self.sampled:
            spec |= {"perturbed": perturbed, "perturbations": perturbations_of(self.workspace)}
        return spec


@dataclass(frozen=True)
class DrrnExperiment(TwcExperiment):
    """One run of the paper's agent. `sweep` may vary its fields, and any key of `twc.agent`, such as `width`.

    If `finetuned`, it may also vary `encoder_learning_rate`, `encoder_batch`, `bursts`, `updates`, `lora_rank`,
    `anchor`, `continuous`, and `regularizer`, which is a FILE.py:CLASS. The last four are off unless they are set.
    """

    encoder: str = HASH  # A name in twc.models.
    training_episodes: Count | None = None  # By default, twc.episodes or twc.sampled.episodes.
    finetuned: Flag = False
    perturbed: Flag = False  # It also plays perturbed text.
    probed: Flag = False  # At twc.focus, it stores its vectors of the probe words. A fine-tuned run always does.
    temperatures: Annotated[tuple[Amount, ...], DISTINCT] = ()  # Others at which the trained agent also plays.
    variant: str = ""  # The setting `check`: which of our shortcuts this run checks, for twc_checks.csv.
    keep_encoder: Flag = False  # The fine-tuned encoder is stored with the run.
    # The controls of fine-tuning. Each follows the run of the same seed.
    rotated_as: _Followed = None  # The frozen inputs turn as far as that run's did, at the same updates.
    encoder_of: _Followed = None  # That run's final encoder, frozen, replaces the pretrained one.
    agent: TextAgent = FROM_PARAMS
    tuning: Tuning = FROM_PARAMS

    sections: ClassVar[dict[str, str]] = {"tuning": "", "agent": ""}

    def __post_init__(self) -> None:
        super().__post_init__()
        twc, usual = self.workspace.params.twc, self.workspace.params.twc.finetuning
        self._fill(agent=twc.agent, tuning=Tuning(usual.learning_rate, usual.bursts, usual.updates, usual.batch))

    def setting_paths(self) -> dict[str, str]:
        """The agent and its encoder each have a learning rate and a batch. The plain names are the agent's."""
        paths = super().setting_paths() | {f"encoder_{key}": f"tuning.{key}" for key in ("learning_rate", "batch")}
        paths["check"] = paths.pop("variant")
        return paths

    def check(self) -> None:
        super().check()
        check_encoder(self.workspace, self.encoder, self.finetuned)
        agent, episodes = self._budget()
        if episodes <= agent.at_once:
            raise UnseenError(f"training_episodes ({episodes}) must be more than at_once ({agent.at_once}).")
        for followed in filter(None, (self.rotated_as, self.encoder_of)):
            if not (isinstance(followed, DrrnExperiment) and followed.finetuned):
                raise UnseenError("rotated_as and encoder_of each take an experiment with finetuned=True.")
        if self.encoder_of and not self.encoder_of.keep_encoder:
            raise UnseenError("encoder_of takes an experiment with keep_encoder=True.")
        paths = self.setting_paths()
        for name in self.changes:
            if paths[name].startswith("tuning.") and not self.finetuned:
                raise UnseenError(f"'{name}' is a setting of fine-tuning, so it needs finetuned=True.")
        if self.tuning.regularizer:
            check_class(self.tuning.regularizer, "penalty")

    def phases(self) -> Iterator[Phase]:
        if followed := self.rotated_as or self.encoder_of:
            yield from followed.replace(seed=self.seed).phases()
        jobs = self.jobs()  # A missing model stops the sweep here, before any work.
        yield "paraphrase", paraphrase_jobs(self.workspace) if self.run.perturbed else {}
        yield "encode", self._encoding_jobs()
        yield "train", jobs

    def rows(self) -> pd.DataFrame:
        return super().rows().assign(encoder=self.encoder)

    @property
    def run(self) -> DrrnRun:
        workspace, twc, (agent, episodes) = self.workspace, self.workspace.params.twc, self._budget()
        model, tuning = model_of(workspace, self.encoder), self.tuning if self.finetuned else None
        if self.encoder_of:
            model = replace(model, source=str(self.encoder_of.replace(seed=self.seed).result()["path"] / "encoder"))
        changes = self.changes | ({"training_episodes": episodes} if self.training_episodes else {})
        is_probed = self.finetuned or (self.probed and self.difficulty == twc.focus)
        is_slow = not agent.pooled or (tuning and (tuning.continuous or self.encoder in twc.finetuning.once))
        return DrrnRun(
            **self._spec(self.encoder, changes, perturbed_splits(workspace, self.difficulty) if self.perturbed else ()),
            precision=precision_of(workspace),
            model=model,
            agent=agent,
            episodes=episodes,
            finetuned=self.finetuned,
            tuning=tuning,
            words=drift.WORDS if is_probed else (),
            probe=twc.probe if is_probed else "",
            kept=self.keep_encoder,
            temperatures=self.temperatures,
            rotations=self.rotated_as.replace(seed=self.seed).result()["turns"] if self.rotated_as else (),
            encoder=self.encoder,
            check=self.variant,
            relative_cost=(50 if tuning else 5) if is_slow else 3 if tuning else 1,
        )

    def _budget(self) -> tuple[TextAgent, int]:
        """The agent and its training episodes. On sampled games, `twc.sampled` gives the defaults."""
        twc = self.workspace.params.twc
        if not self.sampled:
            return self.agent, self.training_episodes or twc.episodes
        agent = self.agent if "at_once" in self.changes else replace(self.agent, at_once=twc.sampled.at_once)
        return agent, self.training_episodes or twc.sampled.episodes

    def _encoding_jobs(self) -> dict[Path, Job]:
        """Encode each phrase once. Nothing learns from the phrases of the valid and test games."""
        workspace, twc, run = self.workspace, self.workspace.params.twc, self.run
        # All the runs of an encoder ask for the same batches, so they share the jobs.
        is_usual = run.agent.reader == twc.agent.reader and not self.encoder_of
        if self.sampled:
            seeds = {self.seed, *twc.sampled_seeds, *twc.search.seeds} if is_usual else [self.seed]
            played = [games_of(workspace, self.difficulty, seed) for seed in seeds]
        else:
            difficulties = twc.games.difficulties if is_usual else [self.difficulty]
            played = [games_of(workspace, each) for each in difficulties]
        phrases = set().union(*(games.phrases(split, run.agent.phrases) for games in played for split in SPLITS))
        if run.perturbations:
            for games in played:
                for split in perturbed_splits(workspace, games.difficulty):
                    phrases |= run.perturbations.variants(games.phrases(split, run.agent.phrases))
        phrases.update(drift.in_context(drift.WORDS, twc.probe))
        return encoding_jobs(run.model.source, run.agent.pooled, run.games.cache, run.precision, phrases)
