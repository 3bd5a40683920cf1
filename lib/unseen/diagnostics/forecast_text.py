"""What the text parts will need. Nothing is downloaded: every language model is taken to have BERT-base's shape."""

import functools
import time
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from unseen.config.seeds import generator
from unseen.envs.twc.generator import generate_house, items
from unseen.envs.twc.simulator import Simulator
from unseen.pipeline.costs import Need
from unseen.pipeline.devices import device, wait_for_device
from unseen.pipeline.workspace import Workspace
from unseen.text.jericho.settings import Bursts
from unseen.text.settings import HASH, TextAgent
from unseen.text.training import Trainer

_LAYERS, _WIDTH, _WEIGHTS = 12, 768, 125e6
_PHRASE_TOKENS, _GAME_PHRASES = (
    8,
    2000,
)  # Rough counts: in a phrase, and in a Jericho game or in one difficulty's games.
_MOST_READ = 20  # Phrases in a transition, however many the agent may read.


def twc(workspace: Workspace) -> Iterator[Need]:
    study, tuning = workspace.params.twc, workspace.params.twc.finetuning
    games, checks, first = study.games, study.checks, bool(tuning.encoders)
    searched, seeds = len(study.search.factors) * len(study.search.seeds), len(tuning.seeds)
    remedies = first * (len(tuning.sweep) + bool(tuning.lora_rank) + bool(tuning.anchor) + len(tuning.regularizers))
    large = len(tuning.once) * min(tuning.once_seeds, seeds)
    continuous = (first and bool(tuning.continuous_batch)) * (searched + seeds)
    # Runs in bursts, and then all runs: on the stored games, and on sampled ones.
    tuned = (len(tuning.encoders) * len(games.difficulties) + remedies) * seeds
    tuned_sampled = (len(tuning.encoders) + remedies) * searched + len(tuning.encoders) * seeds
    stored = len(games.difficulties) * len(study.seeds) + len(checks.actor_critic) * len(checks.seeds)
    sampled = searched + len(study.sampled_seeds) + bool(checks.actor_critic) * (searched + len(checks.seeds))
    episodes = (len(study.encoders) * stored + tuned + large) * study.episodes * games.per_split
    sampled = len(study.encoders) * sampled + tuned_sampled + continuous + 2 * first * (searched + seeds)
    episodes += sampled * study.sampled.episodes * study.sampled.games
    models = sum(study.models[name] != HASH for name in study.encoders)
    encoding = models * (len(games.difficulties) + 3) * _GAME_PHRASES * _PHRASE_TOKENS * _token_seconds()
    seconds = encoding + episodes * games.steps * _step_seconds(study.agent, games.per_split)
    yield Need("twc", "agents", "gpu", seconds, 4 * _WEIGHTS, (models + 2) * 4 * _WEIGHTS)
    bursts = (tuned + tuned_sampled) * tuning.bursts + large * tuning.once_bursts
    refreshes = continuous * study.sampled.episodes // study.sampled.at_once * games.steps // tuning.continuous_refresh
    plans = [(bursts, tuning.updates, tuning.batch), (refreshes, tuning.continuous_refresh, tuning.continuous_batch)]
    yield _finetuning("twc", plans, study.agent)


def jericho(workspace: Workspace) -> Iterator[Need]:
    study, usual = workspace.params.jericho, len(workspace.params.seeds)
    seeds, also = (
        len({*workspace.params.seeds, *study.more_seeds}),
        len(study.also_tuned) * min(study.also_seeds, usual),
    )
    tuned = {each.encoder: each for each in (study.compared, study.probed)}
    runs: list[tuple[int, int, Bursts | None]] = [(seeds * len({*study.encoders, *tuned}) + also, study.steps, None)]
    runs += [*((seeds, study.steps, each) for each in tuned.values()), (also, study.steps, study.probed)]
    runs += [(seeds * (len(study.games) - 1), study.other_steps, each) for each in (None, study.compared)]
    runs += [(usual + min(study.unseen.other_seeds, usual) * (len(study.games) - 1), study.unseen.steps, None)]
    steps = sum(count * steps for count, steps, _ in runs)
    yield Need("jericho", "agents", "gpu", steps * _step_seconds(study.agent, 1), 4 * _WEIGHTS, seeds * 2 * _WEIGHTS)
    plans = [(count * each.bursts, each.updates, each.batch) for count, _, each in runs if each]
    yield _finetuning("jericho", plans, study.agent)


def _finetuning(part: str, plans: Sequence[tuple[int, int, int]], agent: TextAgent) -> Need:
    """A plan is its bursts, the updates in each, and their batch. An update costs three passes."""
    read = (4 if agent.reader == "mean" else min(2 * agent.phrases + 2, _MOST_READ)) * _PHRASE_TOKENS
    tokens = sum(n * (3 * updates * batch * read + _GAME_PHRASES * _PHRASE_TOKENS / 4) for n, updates, batch in plans)
    kept = max(batch for _, _, batch in plans) * read * _LAYERS * _WIDTH * 16 * 4
    return Need(part, "fine-tuning", "gpu", tokens * _token_seconds(), 16 * _WEIGHTS + kept)


@functools.cache
def _token_seconds() -> float:
    layer = nn.TransformerEncoderLayer(_WIDTH, 12, 4 * _WIDTH, 0.0, "gelu", batch_first=True, device=device())
    tokens = torch.randn(128, _PHRASE_TOKENS, _WIDTH, device=device())
    for _ in range(2):
        wait_for_device()
        start = time.perf_counter()
        layer(tokens)
        wait_for_device()
    return _LAYERS * (time.perf_counter() - start) / (128 * _PHRASE_TOKENS)


def _step_seconds(settings: TextAgent, games: int) -> float:
    """Of training, on a TWC game of our own."""

    def encoder(phrases: Sequence[str]) -> list[Tensor]:
        return [torch.randn(1 if settings.reader == "mean" else len(each.split()) + 2, _WIDTH) for each in phrases]

    house = generate_house("medium", items(False), generator("forecast"))
    trainer = Trainer(lambda: [Simulator(house) for _ in range(games)], settings, 0, encoder)
    for _ in range(2):
        before, start = trainer.steps, time.perf_counter()
        next(trainer.rounds(settings.at_once, 5))
    return (time.perf_counter() - start) / (trainer.steps - before)
