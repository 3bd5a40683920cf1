"""Every run on the stories: random play, the paper's agent fixed and fine-tuned, and `unseen`."""

import functools
from collections.abc import Iterator
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
import torch

from unseen.config.schema import HASH, WORDS, Bursts, Jericho, JerichoUnseen, TextAgent
from unseen.config.workspace import Workspace
from unseen.envs.jericho.game import JerichoGame, open_story
from unseen.errors import UnseenError
from unseen.text.batches import fill_in_batches
from unseen.text.drift import in_context
from unseen.text.finetuning import Tuned, Tuning
from unseen.text.jericho.agents import follow, random_rounds, unseen_rounds
from unseen.text.jericho.environment import JerichoEnvironment, find_stories, game_names, stage_path
from unseen.text.jericho.shifts import PROBED_WORDS
from unseen.text.layout import cache_path, located
from unseen.text.runs import Result, Run, read_results, run_all
from unseen.text.training import Trainer
from unseen.text.vectors import fixed, identity

_PROBES = (0.5, 1.0)  # Shares of training at which a fine-tuned encoder's words are noted, beside the start.


def players(settings: Jericho, first: bool) -> list[tuple[str, Bursts | None]]:
    """The encoders that play a game, each with how it is fine-tuned, if it is."""
    tuned = {each.encoder: each for each in (settings.compared, settings.probed)[: 1 + first]}
    plain = dict.fromkeys([*(settings.encoders if first else ()), *tuned])
    return [*((name, None) for name in plain), *tuned.items()]


def play_at_random(workspace: Workspace) -> None:
    """It also surveys each story's phrases."""
    settings = workspace.params.jericho
    terms: dict[str, Any] = {"budget": settings.other_steps, "limit": settings.episode_steps}
    terms |= {"at_once": settings.agent.at_once, "read": settings.agent.phrases}
    runs = [
        Run("random", "fixed", environment, functools.partial(_random, **terms), terms)
        for environment, _ in _venues(workspace)
    ]
    run_all(stage_path(workspace, "random"), runs, workspace.executor)


def train_all(workspace: Workspace) -> None:
    settings, runs = workspace.params.jericho, []
    _encode_surveyed(workspace)
    for environment, first in _venues(workspace):
        budget = settings.steps if first else settings.other_steps
        for name, bursts in players(settings, first):
            tuning = bursts and Tuning(bursts.learning_rate, bursts.bursts, bursts.updates, bursts.batch)
            probed = first and name == settings.probed.encoder
            terms: dict[str, Any] = {"budget": budget, "limit": settings.episode_steps, "tuning": tuning}
            terms |= {"kept": probed, "probe": settings.probe}
            runs.append(
                _run(workspace, name, name, environment, _train, terms, budget * (1 + (1 + probed) * bool(tuning)))
            )
        if first:
            ours = settings.unseen
            runs.append(_run(workspace, "unseen", ours.encoder, environment, _unseen, {"ours": ours}, 4 * ours.steps))
    run_all(stage_path(workspace, "train"), runs, workspace.executor)


def _venues(workspace: Workspace) -> Iterator[tuple[JerichoEnvironment, bool]]:
    """Each with whether it is the first game, which every agent plays."""
    stories, first = find_stories(workspace), game_names(workspace)[0]
    for name, story in stories.items():
        for seed in workspace.params.seeds:
            yield JerichoEnvironment(name, story, cache_path(workspace), seed), name == first


def _source(workspace: Workspace, encoder: str) -> str:
    return located(workspace, workspace.params.twc.models[encoder])


def _encode_surveyed(workspace: Workspace) -> None:
    """In batches, which is several times as fast as one by one in play."""
    settings, first = workspace.params.jericho, game_names(workspace)[0]
    wanted: dict[str, set[str]] = {}
    for result in read_results(stage_path(workspace, "random")):
        for name, _ in players(settings, result["game"] == first):
            wanted.setdefault(_source(workspace, name), set()).update(result["phrases"])
    pooled, cache = settings.agent.reader == "mean", cache_path(workspace)
    work = [
        (functools.partial(fixed, source, pooled, cache), phrases, 1 if source.startswith((HASH, WORDS)) else 50)
        for source, phrases in wanted.items()
    ]
    fill_in_batches("encode", work, workspace.executor, size=400)


def _run(
    workspace: Workspace, name: str, encoder: str, environment: JerichoEnvironment, work: Any, terms: Any, cost: float
) -> Run:
    source, terms = _source(workspace, encoder), terms | {"agent": workspace.params.jericho.agent}
    settings = {key: asdict(value) if is_dataclass(value) else value for key, value in terms.items()}  # type: ignore[arg-type]
    settings |= {"model": workspace.params.twc.models[encoder], "revision": identity(source)}
    tuning = "finetuned" if terms.get("tuning") else "fixed"
    heavy = tuning == "finetuned" and terms["kept"]  # RoBERTa, with its gradients and Adam's moments, takes 4 GB.
    return Run(name, tuning, environment, functools.partial(work, source=source, **terms), settings, cost, heavy)


def _random(environment: JerichoEnvironment, budget: int, limit: int, at_once: int, read: int) -> Result:
    phrases: set[str] = set()
    with open_story(environment.story, environment.cache) as story:
        games = [JerichoGame(story, environment.seed) for _ in range(at_once)]
        curve = list(follow(random_rounds(games, budget, limit, environment.seed, phrases, read), games))
    return {"curve": curve, "phrases": sorted(phrases)}


def _unseen(environment: JerichoEnvironment, source: str, agent: TextAgent, ours: JerichoUnseen) -> Result:
    encoder = fixed(source, agent.reader == "mean", environment.cache)
    with open_story(environment.story, environment.cache) as story:
        games = [JerichoGame(story, environment.seed) for _ in range(agent.at_once)]
        return {"curve": list(follow(unseen_rounds(games, ours.steps, agent, ours, encoder, environment.seed), games))}


def _train(
    environment: JerichoEnvironment,
    source: str,
    agent: TextAgent,
    budget: int,
    limit: int,
    tuning: Tuning | None,
    kept: bool,
    probe: str,
) -> Result:
    """If `kept`, a fine-tuned encoder is stored with the result."""
    pooled = agent.reader == "mean"
    tuned = Tuned(source, pooled, tuning) if tuning else None
    result: Result = {"curve": [], "probes": []}

    def note(steps: int) -> None:
        if tuned:
            with torch.no_grad():
                vectors = tuned(in_context(PROBED_WORDS, probe))
            result.setdefault("words", []).append([tokens.mean(0).numpy() for tokens in vectors])
            result["probes"].append({"steps": steps})

    note(0)
    with open_story(environment.story, environment.cache) as story:
        games = [JerichoGame(story, environment.seed) for _ in range(agent.at_once)]
        trainer = Trainer(zip(games).__next__, agent, environment.seed, fixed(source, pooled, environment.cache), tuned)
        for point in follow(trainer.until(budget, limit), games):
            result["curve"].append(point)
            if point["share"] in _PROBES and all(point["steps"] != each["steps"] for each in result["probes"]):
                note(point["steps"])
    if tuned and np.array_equal(result["words"][0], result["words"][-1]):
        raise UnseenError(f"fine-tuning left {source} as it was. Raise its learning rate in params.yaml.")
    if tuned:
        tuned.optimizer.state.clear()  # Twice the size of the weights, which are about to be copied.
    return result | ({"encoder": tuned.encoder} if tuned and kept else {})
