"""The error that users can mend, and the hints that go with it."""

import difflib
from collections.abc import Iterable


class UnseenError(ValueError):
    """Bad input. The message names the cause, and the command line prints it without a traceback."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence with the choice nearest to `word`, or with the choices when none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.55)
    if near:
        return f"Did you mean '{by_lower[near[0]]}'?"
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
