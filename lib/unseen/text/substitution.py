"""Substitution of words by their synonyms and hypernyms in WordNet, in the sense that they have in their phrase."""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from unseen.config.seeds import generator
from unseen.text.wordnet import ACTIONS, THINGS, wordnet

_WORD = re.compile(r"([A-Za-z]+(?:['-][A-Za-z]+)*)")
# WordNet would take "in" for an inch, and "are" for a unit of area.
_GRAMMAR_WORDS = (
    "a an the some you your it its i me we is are was be been has have had do does could will would not no all "
    "and or but if so as that this there here what well just on in into from of to at by with for up down out over "
    "off under behind one like go get make"
)
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_LONGEST = 3  # Words in a compound, such as "chest of drawers".
_CLUE = 3  # The factor on a sense's odds, for each word of the context in its gloss.
_LEAD = 3  # The factor by which a sense is clearly commoner than another.
_SHALLOWEST = 8  # Of a hypernym in WordNet's tree. Above lie words such as "artifact", which name nothing in a room.


class Term(NamedTuple):
    """A word or a compound, as WordNet writes it, and where it stands among the phrase's words."""

    lemma: str
    part: str  # Of speech: "v", "n" or "a".
    start: int
    stop: int


@functools.lru_cache(maxsize=100_000)
def substitute(phrase: str, rate: float) -> str:
    """Each term that has a substitute is replaced with chance `rate`, and at least one is. Same phrase, same result."""
    parts, random = _WORD.split(phrase), generator("substitution", phrase)
    words = [word.lower() for word in parts[1::2]]
    verb = 1 if parts[1:2] == ["You"] else 0 if phrase[:1].islower() else None  # In "You put", or in a command.
    context = frozenset(words) - _GRAMMAR
    options = {term: substitutes(term.lemma, term.part, context) for term in _terms(words, verb)}
    draws = {term: random.random() for term, found in options.items() if found}
    for term, draw in reversed(draws.items()):
        if draw < rate or draw == min(draws.values()):
            parts[2 * term.start + 1 : 2 * term.stop] = [options[term][random.integers(len(options[term]))]]
    return "".join(parts)


def _terms(words: list[str], verb: int | None) -> Iterator[Term]:
    """The last word before a word of grammar is a noun, and those before it are adjectives.

    A noun that qualifies another, as in "kitchen cupboard", is no adjective, and so stays as it is.
    """
    start = 0
    while start < len(words):
        stops = range(min(start + _LONGEST, len(words)), start + 1, -1)
        compounds = (stop for stop in stops if start != verb and sense("_".join(words[start:stop]), "n"))
        stop = next(compounds, start + 1)
        is_phrasal = start == verb and words[stop : stop + 1] in (["up"], ["down"], ["out"], ["off"], ["on"])
        if words[start] not in _GRAMMAR and not is_phrasal:
            is_last = stop == len(words) or words[stop] in _GRAMMAR
            yield Term("_".join(words[start:stop]), "v" if start == verb else "n" if is_last else "a", start, stop)
        start = stop


def substitutes(lemma: str, part: str = "n", context: frozenset[str] = frozenset()) -> list[str]:
    """Only those that would themselves be read in the sense that they stand for. Only a noun has its hypernyms."""
    if (meant := sense(lemma, part, context)) is None:
        return []
    kinds = [each for each in meant.hypernyms() if part == "n" and each.min_depth() >= _SHALLOWEST]
    own = {lemma, lemma.removesuffix("s"), wordnet().morphy(lemma, part)}
    names = {
        name
        for each in (meant, *kinds)
        for name in each.lemma_names()
        if name.islower() and name not in own and sense(name, part, context - own) == each
    }
    return sorted(name.replace("_", " ") for name in names)


def sense(lemma: str, part: str, context: frozenset[str] = frozenset()) -> Any:
    """By Lesk's method: each word that a sense's gloss shares with the context adds to its odds."""
    odds, others = _odds(lemma, part), context - set(lemma.split("_"))
    return max(odds, key=lambda each: odds[each] * _CLUE ** len(_gloss(each) & others), default=None)


@functools.cache
def _odds(lemma: str, part: str) -> dict[Any, int]:
    """Of the senses that a game may mean, by their frequency. None, if the word is too ambiguous to replace."""
    every = {each.synset(): 1 + each.count() for each in wordnet().lemmas(wordnet().morphy(lemma, part) or lemma)}
    found = {each: odds for each, odds in every.items() if each.pos().replace("s", "a") == part}
    if part == "v":  # A game's verbs act on things: "take" is to get hold of, though it more often means to carry out.
        common = {each: odds for each, odds in found.items() if _LEAD * odds >= max(found.values())}
        kinds = ({each: odds for each, odds in common.items() if each.lexname() == kind} for kind in ACTIONS)
        return next(filter(None, kinds), {})
    if part == "n":
        found = {each: odds for each, odds in found.items() if each.lexname() in THINGS}
    first, second, *_ = sorted([*found.values(), 0, 0], reverse=True)
    rivals = [odds for each, odds in every.items() if each not in found and each.pos() != "v"]
    is_clear = first >= max(rivals, default=0) and (part == "n" or first >= _LEAD * second)
    return found if is_clear else {}


@functools.cache
def _gloss(sense: Any) -> frozenset[str]:
    return frozenset(_WORD.findall(sense.definition().lower()))
