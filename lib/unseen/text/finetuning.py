"""A language model that the reward trains: in full, through LoRA, or with a regularizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unseen.config.custom import blame
from unseen.config.fields import Amount, Count, Flag, Natural, Rate
from unseen.errors import UnseenError
from unseen.text.batching import can_pack
from unseen.text.custom import create
from unseen.text.encoders import Encoder, encode, language_model


@dataclass(frozen=True)
class Tuning:
    learning_rate: Rate
    bursts: Count  # Spread evenly over training. The agent's texts are encoded afresh after each.
    updates: Count  # In a burst.
    batch: Count
    lora_rank: Natural = 0  # 0 trains every weight.
    anchor: Amount = 0.0  # The weight of a penalty on moving from the pretrained vectors.
    regularizer: str = ""  # A user's own penalty, as FILE.py:CLASS.
    continuous: Flag = False  # No bursts: it is updated whenever the agent is, and read afresh every `updates`.

    @property
    def is_regularized(self) -> bool:
        return bool(self.anchor or self.regularizer)


class Tuned:
    """An encoder. Its vectors carry gradients, unless gradients are off."""

    def __init__(self, source: str, pooled: bool, tuning: Tuning) -> None:
        self.tuning, self._pooled = tuning, pooled
        self.encoder = language_model(source, quick=True)
        model = self.encoder.model
        if tuning.lora_rank:
            from peft import LoraConfig, inject_adapter_in_model

            fused = ["out_proj"] if "mamba" in model.config.model_type else None  # Its kernel would pass an adapter by.
            settings = LoraConfig(r=tuning.lora_rank, target_modules="all-linear", exclude_modules=fused)
            inject_adapter_in_model(settings, model)
        self.weights = [weights for weights in model.parameters() if weights.requires_grad]
        dense, table = self.weights, model.get_input_embeddings()
        self._optimizers: list[torch.optim.Optimizer] = []
        # A batch has few of the vocabulary's words. A user's penalty may reach them all.
        if type(table) is torch.nn.Embedding and can_pack(model) and not (tuning.lora_rank or tuning.regularizer):
            table.sparse, dense = True, [each for each in dense if each is not table.weight]
            self._optimizers.append(torch.optim.SparseAdam([table.weight], tuning.learning_rate))
        self._optimizers.append(torch.optim.Adam(dense, tuning.learning_rate, fused=True))
        self._regularizer: Any = create(tuning.regularizer, "penalty") if tuning.regularizer else None
        self.latest: dict[str, Tensor] = {}  # The vectors with gradients, since the last update.

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        vectors = encode(self.encoder, phrases, self._pooled)
        if torch.is_grad_enabled():
            self.latest.update(zip(phrases, vectors, strict=True))
        return vectors

    @torch.no_grad()
    def probe(self, phrases: Sequence[str]) -> np.ndarray:
        """A vector for each phrase, in full precision, to measure drift by."""
        self.encoder.quick = False
        vectors = torch.cat(encode(self.encoder, phrases, pooled=True))
        self.encoder.quick = True
        return vectors.numpy()

    def update(self, loss: Tensor, clip: float) -> None:
        """One step of Adam on the encoder alone."""
        loss.backward(inputs=self.weights)
        gradients = []
        for weights in self.weights:
            if weights.grad is not None:
                weights.grad = weights.grad.coalesce() if weights.grad.is_sparse else weights.grad
                gradients.append(weights.grad.values() if weights.grad.is_sparse else weights.grad)
        if (norm := float(torch.nn.utils.get_total_norm(gradients, foreach=True))) > clip:
            torch._foreach_mul_(gradients, clip / norm)
        for optimizer in self._optimizers:
            optimizer.step()
            optimizer.zero_grad()

    def finish(self) -> None:
        """Free Adam's moments, which are twice the size of the weights."""
        self._optimizers.clear()

    def penalty(self, pretrained: Encoder, spread: Tensor) -> Tensor | float:
        """What this update adds to the agent's loss.

        The anchor is the squared distance of its phrases from their pretrained vectors, in standard deviations.
        """
        latest, self.latest = self.latest, {}
        if not self.tuning.is_regularized:
            return 0.0
        vectors, before = torch.cat(list(latest.values())), torch.cat(pretrained(list(latest)))
        anchor = self.tuning.anchor and self.tuning.anchor * ((vectors - before) / spread).square().mean()
        return anchor + self._custom_penalty(vectors, before) if self._regularizer is not None else anchor

    def _custom_penalty(self, vectors: Tensor, before: Tensor) -> Tensor:
        source = self.tuning.regularizer
        with blame(source):
            value = self._regularizer.penalty(vectors, before, self.encoder.model)
        if not isinstance(value, Tensor) or value.numel() != 1:
            found = f"a tensor of shape {tuple(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
            raise UnseenError(f"{source}: penalty should return a tensor that holds one number, not {found}.")
        if not value.requires_grad:
            raise UnseenError(f"{source}: the penalty has no gradient. Compute it in torch, from `vectors` or `model`.")
        if not value.isfinite():
            raise UnseenError(f"{source}: the penalty is {value.item()}, and it should be finite.")
        return value.reshape(()).cpu()
