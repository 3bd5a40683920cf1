"""The paper's agent on TextWorld Commonsense, with a frozen or a fine-tuned encoder, as an experiment to sweep."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from unseen.config.loading import replace_settings
from unseen.errors import UnseenError
from unseen.pipeline.jobs import Job, report_share
from unseen.pipeline.workspace import Workspace
from unseen.text import drift
from unseen.text.custom import check_class
from unseen.text.encoders import frozen, identity
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.hub import cache_path, located
from unseen.text.memo import fill_jobs
from unseen.text.perturbations import PERTURBATIONS, Perturbations
from unseen.text.play import mean_outcome
from unseen.text.runs import Result, Run, read_result, run_jobs_of
from unseen.text.settings import HASH, WORDS, TextAgent
from unseen.text.training import Trainer
from unseen.text.twc.evaluation import (
    SEEN,
    TwcEnvironment,
    check_settings,
    default_name,
    paraphrase_jobs,
    perturbed_splits,
    result_rows,
    stored_split,
)
from unseen.text.twc.games import SPLITS, GameSet, stage_path

_PROBES = 4  # Points in training, after the start, at which drift is measured.
_AGENT = {each.name: each.name for each in fields(TextAgent)}
# The agent and its encoder each have a learning rate and a batch.
_TUNING = {"encoder_learning_rate": "learning_rate", "encoder_batch": "batch"}
_TUNING |= {name: name for name in ("bursts", "updates", "lora_rank", "anchor")}
_SWITCHES = ("regularizer", "continuous")


@dataclass(frozen=True)
class DrrnExperiment:
    """One run of the paper's agent. `sweep` may vary the fields below, and these settings from params.yaml:

    - `training_episodes`, and any key of `twc.agent`, such as `width`, `reader` or `learning_rate`;
    - if `finetuned`: `encoder_learning_rate`, `encoder_batch`, `bursts`, `updates`, `lora_rank`, `anchor`,
      `continuous`, and `regularizer`, which is a FILE.py:CLASS. The last four are off unless they are set.
    """

    workspace: Workspace
    stage: str  # The folder of artifacts/twc that keeps the runs.
    encoder: str = HASH  # A name in twc.models.
    difficulty: str = ""  # By default, twc.focus.
    seed: int = 0
    finetuned: bool = False
    perturbed: bool = False  # It also plays perturbed text, unless its games are sampled.
    probed: bool = False  # At twc.focus, it stores its vectors of the probe words. A fine-tuned run always does.
    temperatures: Sequence[float] = ()  # Others at which the trained agent also plays.
    name: str = ""  # In the tables. By default, the encoder's name and the changed settings.
    check: str = ""  # Which of our shortcuts this run checks, for twc_checks.csv.
    changes: dict[str, Any] = field(default_factory=dict)
    sampled: bool = False  # It plays its seed's own games, as twc.sampled says, and not the stored ones.
    keep_encoder: bool = False  # The fine-tuned encoder is stored with the run.
    # The controls of fine-tuning. Each names a fine-tuned experiment, and follows its run of the same seed.
    rotated_as: "DrrnExperiment | None" = None  # The frozen inputs turn as far as that run's did, at the same updates.
    encoder_of: "DrrnExperiment | None" = None  # That run's final encoder, frozen, replaces the pretrained one.

    def replace(self, **settings: Any) -> Self:
        own = {each.name for each in fields(self)} - {"workspace", "stage", "changes"}
        check_settings(self.workspace, settings, [*own, *_AGENT, *_TUNING, *_SWITCHES, "training_episodes"])
        changes = self.changes | {name: value for name, value in settings.items() if name not in own}
        changed = dataclasses.replace(self, **{name: settings[name] for name in own & set(settings)}, changes=changes)
        changed._settings()
        return changed

    def phases(self) -> Iterator[tuple[str, dict[Path, Job]]]:
        if followed := self.rotated_as or self.encoder_of:
            yield from followed.replace(seed=self.seed).phases()
        run = self._run()  # A missing model stops the sweep here, before any work.
        yield "paraphrase", paraphrase_jobs(self.workspace) if self.perturbed and not self.sampled else {}
        yield "encode", self._encoding_jobs()
        yield "train", run_jobs_of(stage_path(self.workspace, self.stage), [run])

    def rows(self) -> pd.DataFrame:
        return result_rows(self._run(), stage_path(self.workspace, self.stage)).assign(encoder=self.encoder)

    def _result_of(self, followed: "DrrnExperiment") -> Result:
        return read_result(followed.replace(seed=self.seed)._run().path(stage_path(self.workspace, followed.stage)))

    @property
    def _source(self) -> str:
        return located(self.workspace, self.workspace.params.twc.models.get(self.encoder, HASH))

    def _settings(self) -> tuple[TextAgent, Tuning | None, int]:
        """The agent, its fine-tuning and its episodes: params.yaml with the changes laid over it, and checked."""
        twc, changes = self.workspace.params.twc, self.changes
        if self.sampled:
            changes = {"at_once": twc.sampled.at_once, "training_episodes": twc.sampled.episodes} | changes
        agent = replace_settings(twc.agent, **{name: changes[name] for name in changes if name in _AGENT})
        episodes = replace_settings(twc, agent=agent, episodes=changes.get("training_episodes", twc.episodes)).episodes
        if any(each and not each.finetuned for each in (self.rotated_as, self.encoder_of)):
            raise UnseenError("rotated_as and encoder_of each take an experiment with finetuned=True.")
        if self.encoder_of and not self.encoder_of.keep_encoder:
            raise UnseenError("encoder_of takes an experiment with keep_encoder=True.")
        if not self.finetuned:
            if unused := sorted({*_TUNING, *_SWITCHES} & set(changes)):
                raise UnseenError(f"'{unused[0]}' is a setting of fine-tuning, so it needs finetuned=True.")
            return agent, None, episodes
        if self._source == HASH or self._source.startswith(WORDS):
            raise UnseenError(f"'{self.encoder}' is not a language model, so it cannot be fine-tuned.")
        if regularizer := changes.get("regularizer", ""):
            check_class(regularizer, "penalty")
        chosen = {"lora_rank": 0, "anchor": 0.0} | {_TUNING[name]: changes[name] for name in changes if name in _TUNING}
        checked = replace_settings(twc.finetuning, **chosen)
        tuning = {key: getattr(checked, key) for key in _TUNING.values()}
        return agent, Tuning(**tuning, regularizer=regularizer, continuous=changes.get("continuous", False)), episodes

    @property
    def _read_through(self) -> str:
        return str(self._result_of(self.encoder_of)["path"] / "encoder") if self.encoder_of else self._source

    def _run(self) -> Run:
        twc, (agent, tuning, episodes) = self.workspace.params.twc, self._settings()
        difficulty, source = self.difficulty or twc.focus, self._read_through
        terms: dict[str, Any] = {
            "episodes": episodes,
            "perturbed": perturbed_splits(self.workspace, difficulty) if self.perturbed and not self.sampled else (),
            "probed": _probe_phrases(self.workspace) if tuning or (self.probed and difficulty == twc.focus) else (),
            "temperatures": replace_settings(twc.checks, temperatures=self.temperatures).temperatures,
            "rotations": self._result_of(self.rotated_as)["turns"] if self.rotated_as else (),
            "kept": self.keep_encoder,
        }
        settings = terms | {"encoder": self.encoder, "model": twc.models.get(self.encoder, HASH), "check": self.check}
        settings |= {"revision": identity(source), "agent": asdict(agent), "tuning": tuning and asdict(tuning)}
        is_large = bool(tuning) and self.encoder in twc.finetuning.once
        return Run(
            self.name or default_name(self.encoder, self.changes),
            "finetuned" if tuning else "fixed",
            TwcEnvironment.of(self.workspace, difficulty, self.seed, self.sampled),
            functools.partial(_train, source=source, settings=agent, tuning=tuning, **terms),
            settings,
            cost=15 if agent.reader == "gru" or is_large or (tuning and tuning.continuous) else 3 if tuning else 1,
        )

    def _encoding_jobs(self) -> dict[Path, Job]:
        """Encode each phrase once. Nothing learns from the phrases of the valid and test games."""
        twc, stored, agent = self.workspace.params.twc, GameSet.of(self.workspace), self._settings()[0]
        difficulty = self.difficulty or twc.focus
        # All the runs of an encoder ask for the same batches, so they share the jobs, and a vector's rounding.
        if self.sampled:
            seeds = [self.seed] if self.encoder_of else sorted({self.seed, *twc.sampled_seeds, *twc.search.seeds})
            played = tuple((stored.sampled(difficulty, seed, twc.sampled.games), difficulty) for seed in seeds)
        else:
            difficulties = twc.games.difficulties if agent.reader == twc.agent.reader else [difficulty]
            played = tuple((stored, each) for each in difficulties)
        phrases = set().union(*(_shown(*each, split, agent) for each in played for split in SPLITS))
        if self.perturbed and not self.sampled:
            splits = [(each, split) for _, each in played for split in perturbed_splits(self.workspace, each)]
            shown = set().union(*(_shown(stored, each, split, agent) for each, split in splits))
            phrases |= Perturbations.of(self.workspace).variants(shown)
        phrases.update(_probe_phrases(self.workspace))
        opener = functools.partial(frozen, self._read_through, agent.reader == "mean", cache_path(self.workspace))
        return fill_jobs([(opener, phrases, 1 if self._source.startswith((HASH, WORDS)) else 50)], size=400)


def plain_run(workspace: Workspace, name: str, tuning: str, source: str, seed: int) -> Run:
    """The paper's agent on the focus games, with any model as its frozen encoder."""
    twc = workspace.params.twc
    work = functools.partial(_train, source=source, settings=twc.agent, tuning=None, episodes=twc.episodes)
    settings = {"episodes": twc.episodes, "revision": identity(source), "agent": asdict(twc.agent)}
    return Run(name, tuning, TwcEnvironment.of(workspace, twc.focus, seed), work, settings)


def focus_phrases(workspace: Workspace) -> set[str]:
    twc = workspace.params.twc
    return set().union(*(_shown(GameSet.of(workspace), twc.focus, split, twc.agent) for split in SPLITS))


def _probe_phrases(workspace: Workspace) -> list[str]:
    return drift.in_context(drift.WORDS, workspace.params.twc.probe)


def _shown(game_set: GameSet, difficulty: str, split: str, agent: TextAgent) -> set[str]:
    return set.union(*game_set.phrases(difficulty, stored_split(split), agent.phrases))


def _train(
    environment: TwcEnvironment,
    source: str,
    settings: TextAgent,
    tuning: Tuning | None,
    episodes: int,
    perturbed: Sequence[str] = (),
    probed: Sequence[str] = (),
    temperatures: Sequence[float] = (),
    rotations: Sequence[tuple[int, float]] = (),
    kept: bool = False,
) -> Result:
    pooled, game_set, difficulty = settings.reader == "mean", environment.game_set, environment.difficulty
    torch.manual_seed(environment.seed)  # LoRA's adapters start at random.
    pretrained = frozen(source, pooled, game_set.cache)
    tuned = Tuned(source, pooled, tuning) if tuning else None
    games = functools.partial(game_set.open, difficulty, "train")
    phrases = _shown(game_set, difficulty, "train", settings)
    trainer = Trainer(games, settings, environment.seed, pretrained, tuned, phrases, rotations)
    agent, rounds = trainer.agent, math.ceil(episodes / settings.at_once)
    result: Result = {"curve": [], "probes": [], "turns": trainer.turns} | ({"words": []} if probed else {})

    def score(split: str, perturbation: str = "none") -> dict[str, Any]:
        shown = _shown(game_set, difficulty, split, settings)
        agent.lexicon.expect(
            shown if perturbation == "none" else map(environment.perturbations.by(perturbation), shown)
        )
        return environment.score(agent, split, perturbation)

    def probe(played: int) -> None:
        result["words"].append(tuned.probe(probed) if tuned else [each.mean(0).numpy() for each in pretrained(probed)])
        result["probes"].append({"episodes": played, "steps": trainer.steps})

    if probed:
        probe(0)
    for number, outcomes in enumerate(trainer.rounds(episodes, environment.steps), 1):
        played = min(number * settings.at_once, episodes)
        result["curve"].append({"episodes": played, "steps": trainer.steps} | mean_outcome(outcomes))
        if probed and number in {math.ceil(rounds * point / _PROBES) for point in range(1, _PROBES + 1)}:
            probe(played)
        report_share(0.9 * number / rounds)
    if tuned and np.array_equal(result["words"][0], result["words"][-1]):
        raise UnseenError(f"fine-tuning left {source} as it was. Raise its learning rate in params.yaml.")
    result["scores"] = [score(split) for split in SPLITS[1:]]
    if probed:
        result["probes"][-1]["score"] = result["scores"][-1]["score"]
    result["scores"] += [score(SEEN)] if perturbed else []
    result["scores"] += [score(split, each) for split in perturbed for each in PERTURBATIONS]
    result["other_temperatures"] = []
    for agent.temperature in temperatures:
        result["other_temperatures"] += [score(s) | {"temperature": agent.temperature} for s in SPLITS[1:]]
    result["encoder_updates"] = trainer.encoder_updates
    if tuned:
        tuned.finish()
    return result | ({"encoder": tuned.encoder} if tuned and kept else {})
