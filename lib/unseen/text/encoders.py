"""Encoders: each turns a phrase into a vector for each of its tokens."""

import contextlib
import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import pandas as pd
import torch
from torch import Tensor

from unseen.config.schema import HASH, WORDS
from unseen.config.seeds import generator
from unseen.errors import UnseenError
from unseen.pipeline.devices import autocast, device
from unseen.text import hub

_HASH_WIDTH = 256
_MAX_TOKENS = 128
_BATCH_TOKENS = 1024, 16384  # On the CPU, and on a GPU.


class Encoder(Protocol):
    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        """(tokens, width) for each phrase."""
        ...


def build_encoder(source: str) -> Encoder:
    if source == HASH:
        return hashed
    if source.startswith(WORDS):
        table = source.removeprefix(WORDS)
        return GloVe(Path(table).expanduser()) if table.endswith(".txt") else TokenTable(table)
    return LanguageModel(source)


def hashed(phrases: Sequence[str]) -> list[Tensor]:
    """A fixed random vector for each phrase, so no meaning."""
    return [torch.from_numpy(generator("hash", each).standard_normal((1, _HASH_WIDTH), "float32")) for each in phrases]


class GloVe:
    """Word vectors from a text file: a word and its numbers on each line. An unknown word is zero."""

    def __init__(self, path: Path) -> None:
        try:
            table = pd.read_csv(
                path, sep=" ", header=None, index_col=0, quoting=csv.QUOTE_NONE, keep_default_na=False, dtype={0: str}
            )
            vectors = torch.tensor(table.to_numpy("float32"))
            if not vectors.numel():
                raise ValueError("no numbers")
        except (OSError, ValueError) as error:
            raise UnseenError(
                f"{path} should have a word and its numbers on each line, as GloVe does: {error}"
            ) from None
        self._rows = {word: row for row, word in enumerate(table.index)}
        self._vectors = torch.cat([vectors, torch.zeros_like(vectors[:1])])

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        words = (re.findall(r"\w+", phrase.lower()) or [""] for phrase in phrases)
        return [self._vectors[[self._rows.get(word, -1) for word in each]] for each in words]


class TokenTable:
    """A language model's input vectors alone, with no context. It stands in for GloVe."""

    def __init__(self, source: str) -> None:
        model, self._tokenizer = hub.load(source)
        self._vectors = model.get_input_embeddings().weight.detach()

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        return [self._vectors[ids or [0]] for ids in self._tokenizer(list(phrases), add_special_tokens=False).input_ids]


class LanguageModel:
    """The last layer of a transformer. Dropout stays off, in fine-tuning too."""

    def __init__(self, source: str) -> None:
        model, self._tokenizer = hub.load(source)
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device())

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        ids = self._tokenizer(list(phrases), truncation=True, max_length=_MAX_TOKENS).input_ids
        order, vectors = sorted(range(len(ids)), key=lambda row: -len(ids[row])), {}
        most = _BATCH_TOKENS[self.model.device.type != "cpu"]
        while order:
            # Phrases of like length go together, so that little work is spent on padding.
            longest = len(ids[order[0]])
            batch = [row for row in order[: most // longest] if len(ids[row]) >= 0.6 * longest]
            order = order[len(batch) :]
            inputs = self._tokenizer.pad({"input_ids": [ids[row] for row in batch]}, return_tensors="pt")
            # Only updates may round to bfloat16: vectors that are stored or measured must not depend on the machine.
            with autocast() if torch.is_grad_enabled() else contextlib.nullcontext():
                states = self.model(**inputs.to(self.model.device)).last_hidden_state
            for row, tokens in zip(batch, states.float().cpu(), strict=True):
                vectors[row] = tokens[: len(ids[row])]
        return [vectors[row] for row in range(len(ids))]

    def save(self, folder: Path) -> None:
        """In half precision, as a folder that params.yaml can name. The weights here are rounded too."""
        self.model.half().save_pretrained(folder)
        self.model.float()
        self._tokenizer.save_pretrained(folder)
