"""WordNet 3.0, from a folder of its database files or from NLTK's data."""

import functools
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from unseen.errors import UnseenError

# Kinds of sense, by the number of their lexicographer's file.
_THINGS = {6: "noun.artifact", 13: "noun.food", 17: "noun.object", 27: "noun.substance"}
_ACTIONS = {35: "verb.contact", 39: "verb.perception", 34: "verb.consumption", 38: "verb.motion"}  # Likeliest first.
THINGS, ACTIONS = tuple(_THINGS.values()), tuple(_ACTIONS.values())


def _folders() -> list[Path]:
    named = os.environ.get("WNSEARCHDIR")
    return [Path(named)] if named else [Path(sys.prefix, "share/wordnet"), Path("/usr/share/wordnet")]


@functools.cache
def wordnet() -> Any:
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class DebianReader(WordNetCorpusReader):
        """Debian's package lacks two files that NLTK opens at the start. We need only a few names of the first."""

        def open(self, file: str) -> Any:
            if file == "lexnames":
                names = _THINGS | _ACTIONS
                return io.StringIO("".join(f"{number} {names.get(number, 'other')} 0\n" for number in range(45)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            return None

    for folder in _folders():
        if (folder / "data.noun").is_file():
            nltk.data.path.append(str(folder))  # NLTK reads only under its own search path.
            with warnings.catch_warnings(action="ignore"):  # That it has no other languages.
                return DebianReader(str(folder), None)
    try:
        nltk.corpus.wordnet.ensure_loaded()
    except LookupError:
        raise UnseenError(
            "WordNet is missing. Run `python -m nltk.downloader wordnet`, or install Debian's wordnet-base, "
            "or set WNSEARCHDIR to the folder that has data.noun."
        ) from None
    return nltk.corpus.wordnet
