"""Encoders, which turn a phrase into a vector for each of its tokens, and the cache of a frozen encoder's vectors."""

import functools
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from unseen.config.seeds import generator
from unseen.errors import UnseenError, brief
from unseen.fingerprints import code_fingerprint, fingerprint
from unseen.pipeline.devices import device
from unseen.pipeline.jobs import Job
from unseen.text import hub
from unseen.text.batching import can_pack, in_buckets, in_fixed_shapes, packed, rounds_to_bfloat16
from unseen.text.memo import Memo, fill_jobs
from unseen.text.sentence_models import SentenceModel, needs_own_pooling
from unseen.text.settings import HASH, WORDS, is_language_model
from unseen.text.word_vectors import WordVectors

_HASH_WIDTH = 256
_MAX_TOKENS = 128
_WORTH_ROUNDING = 40  # Tokens. For fewer, rounding the weights takes longer than it saves.


class Encoder(Protocol):
    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        """(tokens, width) for each phrase."""
        ...


def build_encoder(source: str) -> Encoder:
    if source == HASH:
        return hashed
    if source.startswith(WORDS):
        table = source.removeprefix(WORDS)
        hub.revision(table)  # It names a file that is missing.
        return WordVectors(path) if (path := Path(table).expanduser()).is_file() else TokenTable(table)
    return language_model(source)


def language_model(source: str, quick: bool = False) -> "LanguageModel | SentenceModel":
    """One whose files ask for more than the mean of its tokens has one vector for each phrase, as its authors' does."""
    return SentenceModel(source) if needs_own_pooling(source) else LanguageModel(source, quick)


def hashed(phrases: Sequence[str]) -> list[Tensor]:
    """A fixed random vector for each phrase, so no meaning."""
    return [torch.from_numpy(generator("hash", each).standard_normal((1, _HASH_WIDTH), "float32")) for each in phrases]


class TokenTable:
    """A language model's input vectors alone, with no context. It stands in for GloVe."""

    def __init__(self, source: str) -> None:
        model, self._tokenizer = hub.load(source)
        self._vectors = model.get_input_embeddings().weight.detach()

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        return [self._vectors[ids or [0]] for ids in self._tokenizer(list(phrases), add_special_tokens=False).input_ids]


class LanguageModel:
    """The last layer of a transformer. Dropout stays off, in fine-tuning too."""

    def __init__(self, source: str, quick: bool = False) -> None:
        """A `quick` one multiplies in bfloat16, on a machine that is faster at it."""
        self.quick, self._is_frozen, self._is_rounded = quick, False, False
        model, self._tokenizer = hub.load(source)
        self._whole = model  # With its decoder, if it has one: a folder without that would not load.
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device())
        # RoBERTa's positions start from 2, and XLNet's limit is -1.
        limits = self._tokenizer.model_max_length, (getattr(model.config, "max_position_embeddings", None) or 0) - 2
        self._most_tokens = min(each for each in (_MAX_TOKENS, *limits) if each > 0)
        try:
            with torch.no_grad():  # Better now than hours into a run.
                encode(self, ["", "look", "take the hat " * _MAX_TOKENS], pooled=False)
        except Exception as error:
            raise UnseenError(f"the model '{source}' gives no vector for each token ({brief(error)}).") from None

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        filler = self._tokenizer.pad_token_id or 0  # Many decoders have none, and give an empty phrase no token.
        found = self._tokenizer(list(phrases), truncation=True, max_length=self._most_tokens).input_ids
        ids = [each or [filler] for each in found]
        fastest = packed if torch.is_grad_enabled() and can_pack(self.model) else in_buckets
        through = in_fixed_shapes if self._is_frozen else fastest
        rounds = self._is_rounded or (self.quick and sum(map(len, ids)) >= _WORTH_ROUNDING and rounds_to_bfloat16())
        with torch.autocast(self.model.device.type, torch.bfloat16, enabled=rounds):
            return through(self.model, ids, filler)

    def freeze(self, rounded: bool) -> None:
        """From now on, no digit of a phrase's vector depends on the other phrases. It is never trained or saved.

        If `rounded`, it multiplies in bfloat16, and its weights are rounded once, here.
        """
        self._is_frozen, self._is_rounded = True, rounded
        for module in self.model.modules() if rounded else ():
            if isinstance(module, torch.nn.Linear):
                module.bfloat16()

    def save(self, folder: Path, half: bool = True) -> None:
        """As a folder that params.yaml can name. With `half` precision, the weights here are rounded too."""
        for weights in self._whole.parameters() if half else ():
            weights.data = weights.data.half()  # Not the buffers, which loading computes afresh.
        self._whole.save_pretrained(folder)
        self._whole.float()
        self._tokenizer.save_pretrained(folder)


@functools.lru_cache(maxsize=1)  # One at a time: each takes up to 500 MB.
def _frozen_encoder(source: str, revision: str, rounded: bool) -> Encoder:
    if isinstance(encoder := build_encoder(source), LanguageModel | SentenceModel):
        encoder.freeze(rounded)
    return encoder


def unload() -> None:
    """Free the frozen model, until a new phrase needs it."""
    _frozen_encoder.cache_clear()


def encode(encoder: Encoder, phrases: Sequence[str], pooled: bool) -> list[Tensor]:
    """If `pooled`, each phrase has one row, the mean of its tokens. Rounded as the cache rounds."""
    if not phrases:
        return []
    vectors = encoder(phrases)
    rows, lengths = torch.cat(vectors), [len(each) for each in vectors]
    if pooled:
        rows = torch.segment_reduce(rows, "mean", lengths=torch.tensor(lengths))
    rounded = rows + (rows.half().float() - rows).detach()
    if not rounded.isfinite().all():
        raise UnseenError("an encoder gave a value that is not a number, or is above 65,504, the limit.")
    return list(rounded.split(1 if pooled else lengths))


class Frozen:
    """An encoder that keeps its vectors on disk, and loads its model only if it meets a new phrase."""

    def __init__(self, source: str, pooled: bool, cache: Path, precision: str = "float32") -> None:
        self._source, self._revision, self._pooled = source, hub.revision(source), pooled
        self._rounded = precision == "bfloat16"
        name = fingerprint(self._revision, pooled, precision, code_fingerprint(__name__))
        self.memo = Memo(cache / "vectors" / name, self._compute)
        self._known: dict[str, Tensor] = {}

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        if new := [phrase for phrase in phrases if phrase not in self._known]:
            for phrase, stored in zip(new, self.memo.get(new), strict=True):
                self._known[phrase] = torch.from_numpy(np.load(io.BytesIO(stored)).astype("float32"))
        return [self._known[phrase] for phrase in phrases]

    @torch.no_grad()
    def _compute(self, phrases: Sequence[str]) -> list[bytes]:
        stored = []
        for vectors in encode(_frozen_encoder(self._source, self._revision, self._rounded), phrases, self._pooled):
            np.save(buffer := io.BytesIO(), vectors.half().numpy())
            stored.append(buffer.getvalue())
        return stored


def frozen(source: str, pooled: bool, cache: Path, precision: str) -> Frozen:
    """Shared by the runs that one process makes in a row, until the model's files change."""
    return _shared(source, hub.revision(source), pooled, cache, precision)


@functools.lru_cache(maxsize=6)
def _shared(source: str, revision: str, pooled: bool, cache: Path, precision: str) -> Frozen:
    return Frozen(source, pooled, cache, precision)


def encoding_jobs(
    source: str, pooled: bool, cache: Path, precision: str, phrases: Iterable[str], size: int = 400
) -> dict[Path, Job]:
    """They encode these phrases in batches of `size`, for `frozen` with the same arguments."""
    opener = functools.partial(frozen, source, pooled, cache, precision)
    return fill_jobs(opener, phrases, size, cost=50 if is_language_model(source) else 1)
