"""Word vectors in the text format of GloVe, word2vec and fastText."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from unseen.errors import UnseenError


class WordVectors:
    """A word and its numbers on each line. Case is ignored, with a lower-case entry first. An unknown word is zero."""

    def __init__(self, path: Path) -> None:
        try:
            words, vectors = zip(*_entries(path), strict=True)
        except (OSError, ValueError) as error:
            raise UnseenError(
                f"{path} should have a word and its numbers on each line, as GloVe does: {error}."
            ) from None
        self._rows: dict[str, int] = {}
        for row, word in sorted(enumerate(words), key=lambda entry: entry[1] != entry[1].lower()):
            self._rows.setdefault(word.lower(), row)
        self._vectors = torch.from_numpy(np.stack([*vectors, np.zeros_like(vectors[0])]))

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        words = (re.findall(r"\w+", phrase.lower()) or [""] for phrase in phrases)
        return [self._vectors[[self._rows.get(word, -1) for word in each]] for each in words]


def _entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with path.open(encoding="utf-8-sig") as file:
        # Bytes split only at ASCII's spaces: a no-break space can be a word.
        lines = ((number, fields) for number, line in enumerate(file, 1) if (fields := line.encode().split()))
        if not (first := list(itertools.islice(lines, 2))):
            raise ValueError("it is empty")
        width = len(list(itertools.takewhile(_is_number, first[-1][1][:0:-1])))
        head, promised, count = first[0][1], None, 0
        if len(first) == len(head) == 2 and head[0].isdigit() and head[1] == b"%d" % width:
            promised, first = int(head[0]), first[1:]  # word2vec's header: the number of words, and of dimensions.
        for count, (number, fields) in enumerate(itertools.chain(first, lines), 1):  # noqa: B007
            word, numbers = fields[:-width], fields[-width:]  # A few of GloVe's words have spaces.
            if not word or (len(word) > 1 and _is_number(word[-1])):
                raise ValueError(f"line {number} does not have {width or 'any'} numbers")
            try:
                with np.errstate(over="ignore"):
                    vector = np.asarray_chkfinite(numbers, np.float32)
            except ValueError:
                raise ValueError(f"line {number} has a value that is not a finite number") from None
            yield b" ".join(word).decode(), vector
    if promised not in (None, count):
        raise ValueError(f"its first line promises {promised} words, and it has {count}")


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
