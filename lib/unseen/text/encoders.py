"""Encoders, which turn a phrase into a vector for each of its tokens, and the cache of a frozen encoder's vectors."""

import contextlib
import functools
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor

from unseen.config.schema import HASH, WORDS
from unseen.config.seeds import generator
from unseen.config.workspace import Workspace, find_root
from unseen.errors import UnseenError, brief
from unseen.files import atomic
from unseen.pipeline.devices import autocast, device
from unseen.provenance import code_fingerprint, fingerprint
from unseen.text import hub
from unseen.text.memo import Memo
from unseen.text.word_vectors import WordVectors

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

    def __init__(self, source: str) -> None:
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
        order, vectors = sorted(range(len(ids)), key=lambda row: -len(ids[row])), {}
        most = _BATCH_TOKENS[self.model.device.type != "cpu"]
        while order:
            # Phrases of like length go together, so that little work is spent on padding.
            longest = len(ids[order[0]])
            batch = [row for row in order[: most // longest] if len(ids[row]) >= 0.6 * longest]
            order = order[len(batch) :]
            padded = torch.tensor([ids[row] + [filler] * (longest - len(ids[row])) for row in batch])
            mask = torch.arange(longest) < torch.tensor([[len(ids[row])] for row in batch])
            inputs = {"input_ids": padded.to(self.model.device), "attention_mask": mask.long().to(self.model.device)}
            # Only updates may round to bfloat16: vectors that are stored or measured must not depend on the machine.
            with autocast() if torch.is_grad_enabled() else contextlib.nullcontext():
                states = self.model(**inputs, return_dict=True).last_hidden_state
            for row, tokens in zip(batch, states.float().cpu(), strict=True):
                vectors[row] = tokens[: len(ids[row])]
        return [vectors[row] for row in range(len(ids))]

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


_frozen_encoder = functools.lru_cache(maxsize=1)(build_encoder)  # One at a time: each takes up to 500 MB.


def unload() -> None:
    """Free the frozen model, until a new phrase needs it."""
    _frozen_encoder.cache_clear()


def identity(source: str) -> str:
    return source if source == HASH else WORDS * source.startswith(WORDS) + hub.revision(source.removeprefix(WORDS))


def encode(encoder: Encoder, phrases: Sequence[str], pooled: bool) -> list[Tensor]:
    """If `pooled`, each phrase has one row, the mean of its tokens. Rounded as the cache rounds."""
    vectors = [tokens.mean(0, keepdim=True) if pooled else tokens for tokens in encoder(phrases)]
    rounded = [each + (each.half().float() - each).detach() for each in vectors]
    if rounded and not torch.cat(rounded).isfinite().all():
        raise UnseenError("an encoder gave a value that is not a number, or is above 65,504, the limit.")
    return rounded


class Frozen:
    """An encoder that loads its model only if it meets a new phrase."""

    def __init__(self, source: str, pooled: bool, cache: Path) -> None:
        self._source, self._pooled = source, pooled
        name = fingerprint(identity(source), pooled, code_fingerprint(__name__))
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
        for vectors in encode(_frozen_encoder(self._source), phrases, self._pooled):
            np.save(buffer := io.BytesIO(), vectors.half().numpy())
            stored.append(buffer.getvalue())
        return stored


@functools.lru_cache(maxsize=2)
def frozen(source: str, pooled: bool, cache: Path) -> Frozen:
    """Shared by the runs that one process makes in a row."""
    return Frozen(source, pooled, cache)
