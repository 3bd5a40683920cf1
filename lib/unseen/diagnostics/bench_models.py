"""Our model's speed beside its peers'.

In training, the peer is Hugging Face's GPT-2 with the same shape, encoder and batch. In play, it takes one episode at a
time and reads its context again at every step, where ours is batched and has a key-value cache.
"""

import functools
import gc
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from unseen.in_context.agents import Agent, Context
from unseen.in_context.batches import Sequences, micro_batches
from unseen.in_context.decoding import DecodingAgent
from unseen.in_context.demonstrations import Shown
from unseen.in_context.episodes import Episode
from unseen.in_context.model import Transformer
from unseen.in_context.play import score
from unseen.in_context.recipe import Recipe
from unseen.in_context.steps import Steps, stacked
from unseen.in_context.task import Task
from unseen.in_context.training import Trainer
from unseen.pipeline.devices import autocast, device, moved, wait_for_device
from unseen.pipeline.jobs import current_compute

_RATE = 1e-4
# Operations a second in dense bfloat16, from NVIDIA's data sheets. The first name that fits counts.
_PEAKS = {"H100 PCIe": 756e12, "H100 NVL": 835e12, "H200 NVL": 835e12, "H100": 989e12, "H200": 989e12, "A100": 312e12}


class Peer(nn.Module):
    """Our encoder, embeddings and head around GPT-2's transformer, with fused attention and fused AdamW.

    It learns positions for `tokens` tokens, if the context has more: a row that no batch uses would still slow AdamW.
    """

    def __init__(self, settings: Recipe, tokens: int) -> None:
        from transformers import GPT2Config, GPT2Model

        super().__init__()
        shape = {"n_layer": settings.layers, "n_embd": settings.width, "n_head": settings.heads}
        shape |= {"n_inner": settings.mlp_ratio * settings.width, "n_positions": min(settings.context, tokens)}
        shape |= {"vocab_size": 1, "bos_token_id": 0, "eos_token_id": 0}
        drops = {"resid_pdrop": settings.dropout, "attn_pdrop": 0, "embd_pdrop": 0}
        self.gpt2 = GPT2Model(GPT2Config(**shape, **drops, use_cache=False, attn_implementation="sdpa"))
        self.ours = Transformer(replace(settings, layers=1))  # Its own block and positions get no gradient.
        self.to(device()).train()
        self._optimizer = torch.optim.AdamW(self.parameters(), _RATE, (0.9, 0.95), fused=True)

    def forward(self, steps: Steps) -> Tensor:
        real = self.ours.tokens(steps.flattened(steps.valid.flatten().nonzero()[:, 0]))
        tokens = real.new_zeros(*steps.valid.shape, *real.shape[1:])
        tokens[steps.valid] = real
        return self.ours.head[1](self.gpt2(inputs_embeds=tokens.flatten(1, 2)).last_hidden_state[:, 1::2])

    def learn(self, steps: Steps) -> float:
        steps = moved(steps, device())
        self._optimizer.zero_grad()
        scored = steps.query if self.ours.scores_last_episode else steps.valid
        with autocast():
            loss = functional.cross_entropy(self(steps)[scored].float(), steps.label[scored])
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters(), 1.0, foreach=True)
        self._optimizer.step()
        return loss.item()


def step_rates(settings: Recipe, batches: Sequence[Sequences], warm_up: int) -> tuple[float, float]:
    """Real tokens a second, ours and the peer's. They take each batch in turn, and the first `warm_up` are untimed."""
    ours, peer = _ours(settings), Peer(settings, max(_tokens([[each]]) for batch in batches for each in batch))
    pairs = [(ours(batch), _timed(functools.partial(peer.learn, Steps.of_sequences(batch)))) for batch in batches]
    first, second = _tokens(batches[warm_up:]) / np.sum(pairs[warm_up:], axis=0)
    return first, second


def single_step_rates(settings: Recipe, batch: Sequences) -> tuple[float, float]:
    """The same for one update, with only one of the two models in memory at a time."""
    ours = _ours(settings)(batch)
    gc.collect()
    peer = _timed(functools.partial(Peer(settings, settings.context).learn, Steps.of_sequences(batch)))
    return _tokens([batch]) / ours, _tokens([batch]) / peer


def arithmetic(settings: Recipe, length: int) -> float:
    """Operations in an update for each token of a sequence of `length`, counting only the transformer's own.

    The last layer gives half of its tokens neither its output nor its MLP, and causal attention is half of a square.
    """
    return 6 * (12 * settings.layers - 4.5) * settings.width**2 + 6 * settings.layers * length * settings.width


def counted_arithmetic(settings: Recipe, batches: Sequence[Sequences]) -> float:
    """Operations for each token in the linear layers, forward and back, as PyTorch counts them on the CPU."""
    model = Transformer(settings)
    with FlopCounterMode(display=False) as counter:
        for part in (each for batch in batches for each in micro_batches(model, batch)):
            model(part.steps, None, part.wanted, part.indices).sum().backward()
    return counter.get_total_flops() / _tokens(batches)


def peak_arithmetic() -> tuple[float, str]:
    """The device's operations a second, and where that figure is from."""
    if device().type == "cpu":
        return _product_rate(1024, torch.float32), "a large product in float32"
    name = torch.cuda.get_device_name(device())
    if known := next((peak for model, peak in _PEAKS.items() if model in name), None):
        return known, f"the data sheet of {name}"
    return _product_rate(8192, torch.bfloat16), f"a large product on {name}"


def _product_rate(size: int, dtype: torch.dtype) -> float:
    square = torch.randn(size, size, device=device(), dtype=dtype)
    return 2 * size**3 / min(_timed(lambda: square @ square) for _ in range(10))


def filled(episodes: Sequence[Episode], steps: int) -> list[Episode]:
    """A sequence of exactly `steps`: the episodes over and over, with the last one cut."""
    sequence: list[Episode] = []
    while left := steps - sum(map(len, sequence)):
        episode = episodes[len(sequence) % len(episodes)]
        sequence.append(episode.excerpt(0, left))
    return sequence


def _ours(settings: Recipe) -> Callable[[Sequences], float]:
    trainer, tokens = Trainer(model := Transformer(settings)), current_compute().tokens_at_once
    return lambda batch: _timed(functools.partial(trainer.update, micro_batches(model, batch, tokens), _RATE))


def _timed(work: Callable[[], object]) -> float:
    wait_for_device()
    start = time.perf_counter()
    work()
    wait_for_device()
    return time.perf_counter() - start


def _tokens(batches: Sequence[Sequences]) -> int:
    return 2 * sum(len(episode) for batch in batches for sequence in batch for episode in sequence)


class Rereading(Agent):
    """Greedy, for one episode that has a demonstration and stays within the model's memory."""

    def __init__(self, model: Transformer) -> None:
        self._model = model

    def most_at_once(self, shown_steps: int) -> int:
        return 1

    def start(self, contexts: Sequence[Context]) -> None:
        (context,) = contexts
        self._task, self._context = context.task, Steps.of_sequences([context.demonstrations], last_is_query=False)
        self._previous, self._reward = (context.demonstrations[-1].steps[name][-1] for name in ("action", "reward"))

    @torch.inference_mode()
    def act(self, observations: Mapping[int, Any], rewards: Mapping[int, float]) -> list[int]:
        states = stacked([self._task.state(observations[0])])
        step = Steps.of_states(states, [int(self._previous)], [float(rewards.get(0, self._reward))])
        self._context = Steps.joined([self._context, step])
        last = torch.tensor([[self._context.valid.shape[1] - 1]])
        self._previous = int(self._model(self._context, wanted=last).argmax())
        return [self._previous]


def rollout_rates(
    model: Transformer, task: Task, shown: Shown, episodes: int, steps: int
) -> tuple[float, float, int, int]:
    """Steps a second, ours and the peer's; the episodes in which they choose alike; the distinct actions chosen."""
    assert steps <= model.settings.memory and not model.settings.temperature
    torch.set_num_threads(1)

    def played(agent: Agent, limit: int) -> tuple[list[str], float]:
        start = time.perf_counter()
        chosen = [row["chosen"] for row in score(agent, task, shown, episodes, 0.1, 0, limit)]
        return chosen, sum(map(len, chosen)) / (time.perf_counter() - start)

    played(DecodingAgent(model), 1)  # It builds the games, which both then use.
    (ours, our_rate), (theirs, their_rate) = played(DecodingAgent(model), steps), played(Rereading(model), steps)
    return our_rate, their_rate, sum(map(str.__eq__, ours, theirs)), len(set("".join(ours)))
