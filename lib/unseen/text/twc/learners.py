"""Runs of the paper's agent: with fixed encoders, in the variants that check it, and fine-tuned."""

import functools
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from unseen.config.schema import HASH, WORDS, TextAgent, Twc
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.pipeline.jobs import report_share
from unseen.text import drift
from unseen.text.batches import fill_in_batches
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.layout import cache_path, located
from unseen.text.play import mean_outcome
from unseen.text.runs import Result, Run, run_all
from unseen.text.training import Trainer
from unseen.text.twc.environment import TwcEnvironment
from unseen.text.twc.games import GameSet
from unseen.text.twc.layout import PERTURBATIONS, SPLITS, stage_path
from unseen.text.twc.perturbations import Rewording, paraphrase_all
from unseen.text.vectors import fixed, identity

_PROBES = 4  # Points in training, after the start, at which drift is measured.


def encode_all(workspace: Workspace) -> None:
    """Encode each phrase once for each fixed encoder. Nothing learns from the phrases of valid and test games."""
    twc, game_set = workspace.params.twc, GameSet.of(workspace)
    sources = {name: located(workspace, twc.models[name]) for name in twc.encoders}
    for source in sources.values():
        identity(source)  # A missing model stops the stage before any work.
    paraphrase_all(workspace)

    def phrases(difficulties: Sequence[str], splits: Sequence[str]) -> set[str]:
        return set().union(*(_shown(game_set, each, split, twc.agent) for each in difficulties for split in splits))

    plain, cache = phrases(twc.games.difficulties, SPLITS), cache_path(workspace)
    reworded, wanted = Rewording.of(workspace).variants(phrases([twc.focus], SPLITS[1:])), []
    for name, source in sources.items():
        extra = [*(reworded if _is_reworded(twc, name) else ()), *(_probed(twc) if _is_probed(twc, name) else ())]
        wanted.append((source, twc.agent.reader == "mean", plain.union(extra)))
    wanted.append((sources[twc.checks.encoder], False, phrases(twc.checks.gru, SPLITS)))
    work = [
        (functools.partial(fixed, source, mean, cache), texts, 1 if source.startswith((HASH, WORDS)) else 50)
        for source, mean, texts in wanted
    ]
    fill_in_batches("encode", work, workspace.executor, size=400)


def train_fixed(workspace: Workspace) -> None:
    twc = workspace.params.twc
    runs = [
        _run(workspace, name, name, difficulty, seed, twc.agent)
        for name in twc.encoders
        for difficulty in twc.games.difficulties
        for seed in twc.seeds
    ]
    run_all(stage_path(workspace, "fixed"), runs, workspace.executor)


def train_checks(workspace: Workspace) -> None:
    twc, checks = workspace.params.twc, workspace.params.twc.checks
    critic = replace(
        twc.agent, algorithm="actor_critic", learning_rate=checks.actor_critic_rate, clip=checks.actor_critic_clip
    )
    variants = {
        "gru": (checks.gru, replace(twc.agent, reader="gru")),
        "actor_critic": (checks.actor_critic, critic),
    }
    runs = [
        _run(workspace, f"{checks.encoder}_{name}", checks.encoder, difficulty, seed, agent, check=name)
        for name, (difficulties, agent) in variants.items()
        for difficulty in difficulties
        if difficulty in twc.games.difficulties
        for seed in checks.seeds
    ]
    run_all(stage_path(workspace, "checks"), runs, workspace.executor)


def finetune_all(workspace: Workspace) -> None:
    twc, settings = workspace.params.twc, workspace.params.twc.finetuning
    full = Tuning(settings.learning_rate, settings.bursts, settings.updates, settings.batch)
    plans = [(name, name, replace(full, bursts=settings.once_bursts), settings.seeds[:1]) for name in settings.once]
    plans += [(name, name, full, settings.seeds) for name in settings.encoders]
    variants = {f"lr{rate:g}": replace(full, learning_rate=rate) for rate in settings.sweep}
    if settings.lora_rank:
        variants["lora"] = replace(full, learning_rate=settings.lora_learning_rate, lora_rank=settings.lora_rank)
    if settings.anchor:
        variants["anchor"] = replace(full, anchor=settings.anchor)
    for first in settings.encoders[:1]:
        plans += [(f"{first}_{name}", first, tuning, settings.seeds) for name, tuning in variants.items()]
    runs = [
        _run(workspace, agent, encoder, twc.focus, seed, twc.agent, tuning)
        for agent, encoder, tuning, seeds in plans
        for seed in seeds
    ]
    run_all(stage_path(workspace, "finetuned"), runs, workspace.executor)


def plain_run(workspace: Workspace, name: str, tuning: str, source: str, seed: int) -> Run:
    """The paper's agent on the focus games, with any model as its fixed encoder."""
    twc = workspace.params.twc
    terms: dict[str, Any] = {"episodes": twc.episodes, "perturbations": (), "probed": (), "temperatures": ()}
    work = functools.partial(_train, source=source, settings=twc.agent, tuning=None, **terms)
    settings = terms | {"revision": identity(source), "agent": asdict(twc.agent)}
    return Run(name, tuning, TwcEnvironment.of(workspace, twc.focus, seed), work, settings)


def focus_phrases(workspace: Workspace) -> set[str]:
    twc = workspace.params.twc
    return set().union(*(_shown(GameSet.of(workspace), twc.focus, split, twc.agent) for split in SPLITS))


def _is_reworded(twc: Twc, encoder: str) -> bool:
    return encoder in (*twc.reworded, *twc.finetuning.encoders)


def _probed(twc: Twc) -> list[str]:
    return drift.in_context(drift.WORDS, twc.probe)


def _is_probed(twc: Twc, encoder: str) -> bool:
    return encoder in (*twc.finetuning.encoders, *twc.finetuning.once)


def _shown(game_set: GameSet, difficulty: str, split: str, agent: TextAgent) -> set[str]:
    return set.union(*game_set.phrases(difficulty, split, agent.phrases))


def _run(
    workspace: Workspace,
    name: str,
    encoder: str,
    difficulty: str,
    seed: int,
    agent: TextAgent,
    tuning: Tuning | None = None,
    check: str = "",
) -> Run:
    twc, source = workspace.params.twc, located(workspace, workspace.params.twc.models[encoder])
    focus = difficulty == twc.focus and not check
    reworded = name in twc.finetuning.encoders if tuning else _is_reworded(twc, name)
    terms: dict[str, Any] = {
        "episodes": twc.episodes,
        "perturbations": PERTURBATIONS if focus and reworded else (),
        "probed": _probed(twc) if focus and _is_probed(twc, encoder) else (),
        "temperatures": () if tuning or check else twc.checks.temperatures,
    }
    settings = terms | {"encoder": encoder, "model": twc.models[encoder], "revision": identity(source)}
    settings |= {"agent": asdict(agent), "tuning": tuning and asdict(tuning), "check": check}
    work = functools.partial(_train, source=source, settings=agent, tuning=tuning, **terms)
    cost = 5 if check == "gru" or (tuning and encoder in twc.finetuning.once) else 1
    return Run(
        name, "finetuned" if tuning else "fixed", TwcEnvironment.of(workspace, difficulty, seed), work, settings, cost
    )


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
        fixed(source, pooled, environment.game_set.cache),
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
                shown if perturbation == "none" else set(map(environment.rewording.by(perturbation), shown))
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
