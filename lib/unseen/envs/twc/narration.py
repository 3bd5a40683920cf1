"""Descriptions, worded as Inform 7 words them: text with conditions and lists in square brackets."""

import functools
import re
from collections.abc import Callable, Container, Mapping, Sequence

from unseen.envs.twc.house import House

Contents = Mapping[str, Sequence[str]]
_Test = Callable[[Contents, Container[str]], bool]


def describe(house: House, key: str, contents: Contents, opened: Container[str]) -> str:
    entity, words = house.entities[key], []
    for branches in _parse(entity.description.replace("[noun]", entity.name), key):
        for test, text, holder, rest in branches:
            if test is None or test(contents, opened):
                words.append(f"{text}{listing(house, contents[holder])}{rest}" if holder else text)
                break
    return " ".join("".join(words).split())


def listing(house: House, things: Sequence[str]) -> str:
    *others, last = [f"{house.entities[key].article} {house.entities[key].name}" for key in things] or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


@functools.cache
def _parse(template: str, subject: str) -> list[list[tuple[_Test | None, str, str, str]]]:
    """Runs of alternatives. The first whose test passes is said: its text, a holder's contents, more text."""
    runs: list[list[tuple[_Test | None, str, str, str]]] = []
    parts = re.split(r"\[((?:if |else if |otherwise|end if)[^\]]*)\]", _quoted(template))
    for keyword, text in zip(["end if", *parts[1::2]], parts[::2], strict=True):
        if keyword.startswith(("if", "end")):
            runs.append([])
        condition = keyword.partition("if ")[2]
        before, holder, after = [*re.split(r"\[a list of things [io]n the (\w+)\]", text), "", ""][:3]
        runs[-1].append((_test(condition, subject) if condition else None, before, holder, after))
    return [run for run in runs if run != [(None, "", "", "")]]


def _test(condition: str, subject: str) -> _Test:
    key = next(iter(re.findall(r"\b\w_\d+", condition)), subject)
    must_be_open = "open" in condition
    if "locked" in condition:  # These games have no keys.
        return lambda contents, opened: False
    if "something" in condition or "nothing" in condition:
        full = "something" in condition
        return lambda contents, opened: bool(contents[key]) == full and (key in opened or not must_be_open)
    return lambda contents, opened: key in opened


def _quoted(text: str) -> str:
    """Inform prints an apostrophe as a quotation mark, unless it is inside a word."""
    return re.sub(r"(?<!\w)'|'(?!\w)", '"', text)
