"""The public functions for text."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
import torch

from unseen.errors import UnseenError
from unseen.files import atomic
from unseen.text.drift import NEIGHBOURS, in_context, measures
from unseen.text.drift import WORDS as PROBE_WORDS
from unseen.text.encoders import Encoder, LanguageModel, build_encoder
from unseen.text.inputs import current_workspace, located
from unseen.text.sentence_models import SentenceModel, is_sentence_model
from unseen.text.settings import HASH, WORDS, is_language_model


class PhraseEncoder:
    """What `load_encoder` gives: a frozen encoder with one vector for each phrase."""

    def __init__(self, source: str) -> None:
        self.source = source
        is_sentence = is_language_model(source) and is_sentence_model(source)
        self._encoder = SentenceModel(source) if is_sentence else build_encoder(source)

    def embed(self, phrases: Iterable[str]) -> np.ndarray:
        """A float32 array with a row for each phrase.

        A sentence-transformers model gives what that library gives. For any other encoder, a row is the mean of the
        phrase's token vectors, of 128 tokens at most.
        """
        listed = _strings(phrases, 'embed takes a list of strings, such as ["take the hat"].')
        return _means(self._encoder, listed or [""])[: len(listed)]

    def save(self, folder: str | Path) -> None:
        """Write a language model and its tokenizer to a folder, which `load_encoder` and params.yaml can name."""
        if not isinstance(self._encoder, LanguageModel | SentenceModel):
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
    """Load an encoder of text, to embed phrases.

    `source` is a Hugging Face name, the folder of a saved model, `hash`, or `words:` followed by a GloVe file or a
    model. It may also be a name from `twc.models` in params.yaml, such as `minilm`.

    >>> load_encoder("hash").embed(["take the hat", "look"]).shape
    (2, 256)
    """
    return PhraseEncoder(_located(source))


def drift(
    before: str | Path | PhraseEncoder, after: str | Path | PhraseEncoder, words: Iterable[str] | None = None
) -> dict[str, float]:
    """How far an encoder has moved: `neighbour_overlap` and `cka` between the two, and `wordnet_agreement` of `after`.

    Each is what `load_encoder` takes or gives, and is read as the study's agents read it. `words` are English nouns,
    and by default the study's 120.
    """
    wrong = (
        f"words should be a list of more than {NEIGHBOURS + 1} different nouns, to rank a word's nearest {NEIGHBOURS}."
    )
    listed = PROBE_WORDS if words is None else list(dict.fromkeys(map(str.strip, _strings(words, wrong))))
    if len(listed) <= NEIGHBOURS + 1 or not all(listed):
        raise UnseenError(wrong)
    phrases, vectors = in_context(listed, current_workspace().params.twc.probe), []
    for encoder in (before, after):
        source = encoder.source if isinstance(encoder, PhraseEncoder) else _located(encoder)
        vectors.append(_means(build_encoder(source), phrases))
        if not np.ptp(vectors[-1], axis=0).any():
            raise UnseenError(f"'{source}' gives all of these words the same vector, so none has nearest words.")
    return measures(vectors[0], vectors[1], listed)


def _located(source: str | Path) -> str:
    if not isinstance(source, str | Path) or not source:
        raise UnseenError(f"an encoder is given by the name or the folder of a model, not by {source!r}.")
    if (name := str(source)) == HASH or Path(name.removeprefix(WORDS)).expanduser().exists():
        return name
    workspace = current_workspace()
    return located(workspace, workspace.params.twc.models.get(name, name))


def _strings(values: Iterable[str], complaint: str) -> list[str]:
    listed = None if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    if listed is None or not all(isinstance(each, str) for each in listed):
        raise UnseenError(complaint)
    return listed


@torch.no_grad()
def _means(encoder: Encoder, phrases: list[str]) -> np.ndarray:
    return torch.stack([tokens.mean(0) for tokens in encoder(phrases)]).numpy()
