"""The error that users can mend, and the hints that go with it."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class UnseenError(ValueError):
    """Bad input. The message names the cause, and the command line prints it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [str(self)]


class CaveatError(UnseenError):
    """A check's warning: the settings are sound, but may not run whole on this machine as it is now."""


@contextlib.contextmanager
def forbid_exit(who: str) -> Iterator[None]:
    """Around a user's code, whose sys.exit would otherwise end our command as if it had succeeded."""
    try:
        yield
    except SystemExit as stop:
        raise UnseenError(f"{who} called sys.exit({stop.code!r}) before the work was done.") from stop


@contextlib.contextmanager
def about_key(key: str) -> Iterator[None]:
    """Around the check of a value of params.yaml, so that its error names the key."""
    try:
        yield
    except UnseenError as error:
        raise UnseenError(f"params.yaml: {key}: {error}") from None


def brief(error: Exception) -> str:
    """A library's error, short and on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence with the choice nearest to `word`, or with the choices when none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.55)
    if near:
        return f"Did you mean '{by_lower[near[0]]}'?"
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
