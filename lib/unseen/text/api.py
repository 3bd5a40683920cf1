"""The public functions for text."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
import torch

from unseen.config.custom import find_root
from unseen.errors import UnseenError
from unseen.files import atomic
from unseen.pipeline.workspace import Workspace
from unseen.text.encoders import LanguageModel, build_encoder
from unseen.text.inputs import located
from unseen.text.settings import HASH, WORDS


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
        name = located(workspace, workspace.params.twc.models.get(name, name))
    return PhraseEncoder(name)
