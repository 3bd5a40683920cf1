"""Whether a paraphrase says what its phrase says. It asks WordNet, so that it favours no encoder under test."""

import functools
import re
from pathlib import Path

from unseen.text.wordnet import wordnet

# Model-labelled: whether each of the default profile's sampled rewordings names the same action, things and places.
# The phrases are TextWorld Commonsense's (Murugesan et al. 2021), under Apache-2.0.
LABELS = Path(__file__).with_name("meaning_labels.csv")

# Who acts makes no difference in a game with one player.
_EMPTY_WORDS = (
    "a an the some of is are was were be been being has have had to there that it its and "
    "you your i my he his she her they their man woman person someone boy girl"
)
_EMPTY = frozenset(_EMPTY_WORDS.split())
_ALIKE = {"into": "in", "inside": "in", "onto": "on", "upon": "on", "off": "from", "out": "from", "insert": "put"}


def keeps_meaning(phrase: str, paraphrase: str) -> bool:
    """It must have the same words that matter, in the same order, each in any form or as a synonym, and no others."""
    first, second = _content(phrase), _content(paraphrase)
    return len(first) == len(second) and all(_readings(a) & _readings(b) for a, b in zip(first, second, strict=True))


def _content(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in _EMPTY]


@functools.cache
def _readings(word: str) -> frozenset[object]:
    """Its base forms, and the commonest sense of each."""
    forms = {word, *filter(None, (wordnet().morphy(word, part) for part in "nv"))}
    forms = {_ALIKE.get(form, form) for form in forms}
    return frozenset(forms).union(*(wordnet().synsets(form, part)[:1] for form in forms for part in "nva"))
