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
from unseen.config.schema import HASH, WORDS, TextAgent
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.pipeline.jobs import Job, report_share
from unseen.text import drift
from unseen.text.custom import check_class
from unseen.text.encoders import frozen, identity
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.hub import cache_path, located
from unseen.text.memo import fill_jobs
from unseen.text.play import mean_outcome
from unseen.text.runs import Result, Run, run_jobs_of
from unseen.text.training import Trainer
from unseen.text.twc.evaluation import (
    PERTURBATIONS,
    Perturbations,
    TwcEnvironment,
    check_settings,
    default_name,
    paraphrase_jobs,
    result_rows,
)
from unseen.text.twc.games import SPLITS, GameSet, stage_path

_PROBES = 4  # Points in training, after the start, at which drift is measured.
_AGENT = {each.name: each.name for each in fields(TextAgent)}
# The agent and its encoder each have a learning rate and a batch.
_TUNING = {"encoder_learning_rate": "learning_rate", "encoder_batch": "batch"}
_TUNING |= {name: name for name in ("bursts", "updates", "lora_rank", "anchor")}


@dataclass(frozen=True)
class DrrnExperiment:
    """One run of the paper's agent. `sweep` may vary the fields below, and these settings from params.yaml:

    - `training_episodes`, and any key of `twc.agent`, such as `width`, `reader` or `learning_rate`;
    - if `finetuned`: `encoder_learning_rate`, `encoder_batch`, `bursts`, `updates`, `lora_rank`, `anchor`, and
      `regularizer`, which is a FILE.py:CLASS. The last three are off unless they are set.
    """

    workspace: Workspace
    stage: str  # The folder of artifacts/twc that keeps the runs.
    encoder: str = HASH  # A name in twc.models.
    difficulty: str = ""  # By default, twc.focus.
    seed: int = 0
    finetuned: bool = False
    perturbed: bool = False  # At twc.focus, it also plays perturbed text.
    probed: bool = False  # At twc.focus, it stores its vectors of the probe words. A fine-tuned run always does.
    temperatures: Sequence[float] = ()  # Others at which the trained agent also plays.
    name: str = ""  # In the tables. By default, the encoder's name and the changed settings.
    check: str = ""  # Which of our shortcuts this run checks, for twc_checks.csv.
    changes: dict[str, Any] = field(default_factory=dict)

    def replace(self, **settings: Any) -> Self:
        own = {each.name for each in fields(self)} - {"workspace", "stage", "changes"}
        check_settings(self.workspace, settings, [*own, *_AGENT, *_TUNING, "regularizer", "training_episodes"])
        changes = self.changes | {name: value for name, value in settings.items() if name not in own}
        changed = dataclasses.replace(self, **{name: settings[name] for name in own & set(settings)}, changes=changes)
        changed._settings()
        return changed

    def phases(self) -> Iterator[tuple[str, dict[Path, Job]]]:
        run = self._run()  # A missing model stops the sweep here, before any work.
        yield "paraphrase", paraphrase_jobs(self.workspace) if self.perturbed else {}
        yield "encode", self._encoding_jobs()
        yield "train", run_jobs_of(stage_path(self.workspace, self.stage), [run])

    def rows(self) -> pd.DataFrame:
        return result_rows(self._run(), stage_path(self.workspace, self.stage)).assign(encoder=self.encoder)

    @property
    def _source(self) -> str:
        return located(self.workspace, self.workspace.params.twc.models.get(self.encoder, HASH))

    def _settings(self) -> tuple[TextAgent, Tuning | None, int]:
        """The agent, its fine-tuning and its episodes: params.yaml with the changes laid over it, and checked."""
        twc, changes = self.workspace.params.twc, self.changes
        agent = replace_settings(twc.agent, **{name: changes[name] for name in changes if name in _AGENT})
        episodes = replace_settings(twc, agent=agent, episodes=changes.get("training_episodes", twc.episodes)).episodes
        if not self.finetuned:
            if unused := sorted({*_TUNING, "regularizer"} & set(changes)):
                raise UnseenError(f"'{unused[0]}' is a setting of fine-tuning, so it needs finetuned=True.")
            return agent, None, episodes
        if self._source == HASH or self._source.startswith(WORDS):
            raise UnseenError(f"'{self.encoder}' is not a language model, so it cannot be fine-tuned.")
        if regularizer := changes.get("regularizer", ""):
            check_class(regularizer, "penalty")
        chosen = {"lora_rank": 0, "anchor": 0.0} | {_TUNING[name]: changes[name] for name in changes if name in _TUNING}
        checked = replace_settings(twc.finetuning, **chosen)
        return (
            agent,
            Tuning(**{key: getattr(checked, key) for key in _TUNING.values()}, regularizer=regularizer),
            episodes,
        )

    def _run(self) -> Run:
        twc, (agent, tuning, episodes) = self.workspace.params.twc, self._settings()
        difficulty = self.difficulty or twc.focus
        terms: dict[str, Any] = {
            "episodes": episodes,
            "perturbations": PERTURBATIONS if self.perturbed and difficulty == twc.focus else (),
            "probed": _probe_phrases(self.workspace) if tuning or (self.probed and difficulty == twc.focus) else (),
            "temperatures": replace_settings(twc.checks, temperatures=self.temperatures).temperatures,
        }
        settings = terms | {"encoder": self.encoder, "model": twc.models.get(self.encoder, HASH), "check": self.check}
        settings |= {"revision": identity(self._source), "agent": asdict(agent), "tuning": tuning and asdict(tuning)}
        return Run(
            self.name or default_name(self.encoder, self.changes),
            "finetuned" if tuning else "fixed",
            TwcEnvironment.of(self.workspace, difficulty, self.seed),
            functools.partial(_train, source=self._source, settings=agent, tuning=tuning, **terms),
            settings,
            cost=5 if agent.reader == "gru" or (tuning and self.encoder in twc.finetuning.once) else 1,
        )

    def _encoding_jobs(self) -> dict[Path, Job]:
        """Encode each phrase once. Nothing learns from the phrases of the valid and test games."""
        twc, game_set, agent = self.workspace.params.twc, GameSet.of(self.workspace), self._settings()[0]
        # All the runs of an encoder ask for the same batches, so they share the jobs, and a vector's rounding.
        difficulties = twc.games.difficulties if agent.reader == twc.agent.reader else [self.difficulty or twc.focus]
        phrases = set().union(*(_shown(game_set, each, split, agent) for each in difficulties for split in SPLITS))
        if self.perturbed:
            shown = set().union(*(_shown(game_set, twc.focus, split, agent) for split in SPLITS[1:]))
            phrases |= Perturbations.of(self.workspace).variants(shown)
        if self.probed or self.finetuned:
            phrases.update(_probe_phrases(self.workspace))
        opener = functools.partial(frozen, self._source, agent.reader == "mean", cache_path(self.workspace))
        return fill_jobs([(opener, phrases, 1 if self._source.startswith((HASH, WORDS)) else 50)], size=400)


def plain_run(workspace: Workspace, name: str, tuning: str, source: str, seed: int) -> Run:
    """The paper's agent on the focus games, with any model as its frozen encoder."""
    twc = workspace.params.twc
    terms: dict[str, Any] = {"episodes": twc.episodes, "perturbations": (), "probed": (), "temperatures": ()}
    work = functools.partial(_train, source=source, settings=twc.agent, tuning=None, **terms)
    settings = terms | {"revision": identity(source), "agent": asdict(twc.agent)}
    return Run(name, tuning, TwcEnvironment.of(workspace, twc.focus, seed), work, settings)


def focus_phrases(workspace: Workspace) -> set[str]:
    twc = workspace.params.twc
    return set().union(*(_shown(GameSet.of(workspace), twc.focus, split, twc.agent) for split in SPLITS))


def _probe_phrases(workspace: Workspace) -> list[str]:
    return drift.in_context(drift.WORDS, workspace.params.twc.probe)


def _shown(game_set: GameSet, difficulty: str, split: str, agent: TextAgent) -> set[str]:
    return set.union(*game_set.phrases(difficulty, split, agent.phrases))


def _train(
    environment: TwcEnvironment,
    source: str,
    settings: TextAgent,
    tuning: Tuning | None,
    episodes: int,
    perturbations: Sequence[str],
    probed: Sequence[str],
    temperatures: Sequence[float],
) -> Result:
    pooled = settings.reader == "mean"
    torch.manual_seed(environment.seed)  # LoRA's adapters start at random.
    pretrained, tuned = (
        frozen(source, pooled, environment.game_set.cache),
        Tuned(source, pooled, tuning) if tuning else None,
    )
    games = functools.partial(environment.game_set.open, environment.difficulty, "train")
    phrases = _shown(environment.game_set, environment.difficulty, "train", settings) if tuned else ()
    trainer = Trainer(games, settings, environment.seed, pretrained, tuned, phrases)
    agent, rounds = trainer.agent, math.ceil(episodes / settings.at_once)
    result: Result = {"curve": [], "probes": []} | ({"words": []} if probed else {})

    def score(split: str, perturbation: str = "none") -> dict[str, Any]:
        if agent.lexicon.encoder is tuned:
            shown = _shown(environment.game_set, environment.difficulty, split, settings)
            agent.lexicon.expect(
                shown if perturbation == "none" else set(map(environment.perturbations.by(perturbation), shown))
            )
        return environment.score(agent, split, perturbation)

    def probe(played: int) -> None:
        with torch.no_grad():
            result["words"].append([tokens.mean(0).numpy() for tokens in agent.lexicon.encoder(probed)])
        result["probes"].append({"episodes": played, "steps": trainer.steps, "score": score("test")["score"]})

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
    result["scores"] = [score(split, each) for split in SPLITS[1:] for each in ("none", *perturbations)]
    result["other_temperatures"] = []
    for agent.temperature in temperatures:
        result["other_temperatures"] += [score(s) | {"temperature": agent.temperature} for s in SPLITS[1:]]
    return result
