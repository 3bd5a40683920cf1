"""Encoders, which turn a phrase into a vector for each of its tokens, and the cache of a frozen encoder's vectors."""

import functools
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor

from unseen.config.custom import find_root
from unseen.config.seeds import generator
from unseen.errors import UnseenError, brief
from unseen.files import atomic
from unseen.fingerprints import code_fingerprint, fingerprint
from unseen.pipeline.devices import device
from unseen.pipeline.workspace import Workspace
from unseen.text import hub
from unseen.text.batching import can_pack, in_buckets, packed, rounds_to_bfloat16
from unseen.text.memo import Memo
from unseen.text.settings import HASH, WORDS
from unseen.text.word_vectors import WordVectors

_HASH_WIDTH = 256
_MAX_TOKENS = 128
_WORTH_ROUNDING = 100  # Tokens. For fewer, rounding the weights takes longer than it saves.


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
    return LanguageModel(source)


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
        self.quick, self._is_rounded = quick, False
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
        through = packed if torch.is_grad_enabled() and can_pack(self.model) else in_buckets
        rounds = self._is_rounded or (self.quick and sum(map(len, ids)) >= _WORTH_ROUNDING and rounds_to_bfloat16())
        with torch.autocast(self.model.device.type, torch.bfloat16, enabled=rounds):
            return through(self.model, ids, filler)

    def round_weights(self) -> None:
        """For a model that will never be trained or saved. It spares rounding them again at each call."""
        self._is_rounded = True
        for module in self.model.modules():
            if isinstance(module, torch.nn.Linear):
                module.bfloat16()

    def save(self, folder: Path, half: bool = True) -> None:
        """As a folder that params.yaml can name. With `half` precision, the weights here are rounded too."""
        for weights in self._whole.parameters() if half else ():
            weights.data = weights.data.half()  # Not the buffers, which loading computes afresh.
        self._whole.save_pretrained(folder)
        self._whole.float()
        self._tokenizer.save_pretrained(folder)


class PhraseEncoder:
    """What `load_encoder` gives: a frozen encoder with one vector for each phrase."""

    def __init__(self, source: str) -> None:
        self.source, self._encoder = source, build_encoder(source)

    def embed(self, phrases: Iterable[str]) -> np.ndarray:
        """A float32 array with a row for each phrase: the mean of its tokens' vectors, of 128 tokens at most."""
        listed = None if isinstance(phrases, str) or not isinstance(phrases, Iterable) else list(phrases)
        if listed is None or not all(isinstance(phrase, str) for phrase in listed):
            raise UnseenError('embed takes a list of strings, such as ["take the hat"].')
        with torch.no_grad():
            rows = [tokens.mean(0) for tokens in self._encoder(listed or ["width"])]
        return torch.stack(rows).numpy()[: len(listed)]

    def save(self, folder: str | Path) -> None:
        """Write a language model and its tokenizer to a folder, which `load_encoder` and params.yaml can name."""
        if not isinstance(self._encoder, LanguageModel):
            raise UnseenError(f"'{self.source}' is not a language model, so it has no weights to save.")
        path = Path(folder).expanduser().resolve()
        with atomic(path) as scratch:
            self._encoder.save(scratch, half=False)
            if path.is_file() or any(not (scratch / each.name).exists() for each in path.glob("*")):
                raise UnseenError(f"saving to {folder} would delete other files. Give a new or an empty folder.")

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """It never changes, so the copies of an agent share it."""
        return self


def load_encoder(source: str | Path) -> PhraseEncoder:
    """Load an encoder of text, to embed phrases as the text agents do.

    `source` is a Hugging Face name, the folder of a saved model, `hash`, or `words:` followed by a GloVe file or a
    model. Inside a workspace it may also be a name from `twc.models` in params.yaml, such as `minilm`.

    >>> load_encoder("hash").embed(["take the hat", "look"]).shape
    (2, 256)
    """
    if not isinstance(source, str | Path) or not source:
        raise UnseenError(f"load_encoder takes the name or the folder of a model, not {source!r}.")
    name = str(source)
    if name != HASH and not Path(name.removeprefix(WORDS)).exists() and find_root():
        workspace = Workspace.open()
        name = hub.located(workspace, workspace.params.twc.models.get(name, name))
    return PhraseEncoder(name)


@functools.lru_cache(maxsize=1)  # One at a time: each takes up to 500 MB.
def _frozen_encoder(source: str, rounded: bool) -> Encoder:
    if isinstance(encoder := build_encoder(source), LanguageModel) and rounded:
        encoder.round_weights()
    return encoder


def unload() -> None:
    """Free the frozen model, until a new phrase needs it."""
    _frozen_encoder.cache_clear()


def identity(source: str) -> str:
    return source if source == HASH else WORDS * source.startswith(WORDS) + hub.revision(source.removeprefix(WORDS))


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
    """An encoder that loads its model only if it meets a new phrase."""

    def __init__(self, source: str, pooled: bool, cache: Path, quick: bool = False) -> None:
        """A `quick` one may round to bfloat16, and has a cache of its own, which sweeps fill in batches.

        Any other computes each phrase alone, in float32, so its vectors do not depend on what the cache held.
        """
        self._source, self._pooled, self._quick = source, pooled, quick
        name = fingerprint(identity(source), pooled, quick, code_fingerprint(__name__))
        self.memo = Memo(cache / "vectors", name, self._compute)
        self._known: dict[str, Tensor] = {}

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        if new := [phrase for phrase in phrases if phrase not in self._known]:
            for phrase, stored in zip(new, self.memo.get(new), strict=True):
                self._known[phrase] = torch.from_numpy(np.load(io.BytesIO(stored)).astype("float32"))
        return [self._known[phrase] for phrase in phrases]

    @torch.no_grad()
    def _compute(self, phrases: Sequence[str]) -> list[bytes]:
        stored = []
        encoder = _frozen_encoder(self._source, self._quick and rounds_to_bfloat16())
        for vectors in encode(encoder, phrases, self._pooled):
            np.save(buffer := io.BytesIO(), vectors.half().numpy())
            stored.append(buffer.getvalue())
        return stored


@functools.lru_cache(maxsize=6)
def frozen(source: str, pooled: bool, cache: Path) -> Frozen:
    """Shared by the runs that one process makes in a row."""
    return Frozen(source, pooled, cache, quick=True)
