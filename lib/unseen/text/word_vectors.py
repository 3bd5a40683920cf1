"""Word vectors in the formats of GloVe, word2vec and fastText, which gensim reads."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unseen.errors import UnseenError, brief

_WORD = re.compile(r"\w+")


class WordVectors:
    """Case is ignored, with a lower-case entry first. An unknown word is zero, and the first one gets a note."""

    def __init__(self, path: Path) -> None:
        self._path, self._noted, table = path, False, _read(path)
        words = table.index_to_key
        if not (finite := np.isfinite(table.vectors).all(1)).all():
            raise UnseenError(f"{path}: the vector of {words[finite.argmin()]!r} has a value that is not finite.")
        if not any(map(_WORD.fullmatch, words)):
            raise UnseenError(
                f"{path} matches no word of a game, since its entries are written as {words[0]!r} is. "
                "Each should be a bare word, with no prefix and no quotation marks."
            )
        self._rows: dict[str, int] = {}
        for row, word in sorted(enumerate(words), key=lambda entry: entry[1] != entry[1].lower()):
            self._rows.setdefault(word.lower(), row)
        self._vectors = torch.from_numpy(np.concatenate([table.vectors, np.zeros_like(table.vectors[:1])]))

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        words = [_WORD.findall(phrase.lower()) for phrase in phrases]
        distinct = {word for each in words for word in each}
        if not self._noted and (unknown := [word for word in sorted(distinct) if word not in self._rows]):
            self._noted = True
            print(
                f"{self._path} lacks {len(unknown)} of these {len(distinct)} words, such as {unknown[0]!r}. "
                "Any word that it lacks gets a vector of zeros.",
                file=sys.stderr,
            )
        return [self._vectors[[self._rows.get(word, -1) for word in each] or [-1]] for each in words]


def _read(path: Path) -> Any:
    from gensim.models import KeyedVectors

    try:
        options = {"binary": True} if ".bin" in path.suffixes else _text_layout(path)
        with np.errstate(over="ignore"):
            table = KeyedVectors.load_word2vec_format(path, encoding="utf-8-sig", **options)
    except (OSError, EOFError, ValueError) as error:
        raise UnseenError(
            f"{path} should have a word and its numbers on each line, in UTF-8 with single spaces between them, "
            f"as GloVe does, or be word2vec's .bin ({brief(error)})."
        ) from None
    del table.index_to_key[len(table.key_to_index) :]  # gensim keeps a blank for each repeated word.
    table.vectors = table.vectors[: len(table.key_to_index)]
    return table


def _text_layout(path: Path) -> dict[str, Any]:
    """gensim must be told of a header. It would skip lines that the header does not count, and repeat a lone number."""
    from gensim.utils import open as open_compressed

    with open_compressed(path, "rb") as file:
        header = re.fullmatch(rb"(?:\xef\xbb\xbf)?(\d+) (\d+)\s*", first := file.readline())
        widths = [line.rstrip().count(b" ") if line.strip() else None for line in file]
    while widths and widths[-1] is None:  # Blank lines at the end do no harm.
        widths.pop()
    if not header:
        widths.insert(0, first.rstrip().count(b" "))
    elif int(header[1]) != len(widths):
        raise ValueError(f"its first line promises {int(header[1])} words, and it has {len(widths)}")
    width = int(header[2]) if header else widths[0]
    if not (width and widths):
        raise ValueError("its first line has no vector")
    if wrong := [number for number, each in enumerate(widths, 1 + bool(header)) if each != width]:
        raise ValueError(f"line {wrong[0]} does not have {width} numbers")
    return {"no_header": not header, "limit": len(widths)}
