"""The names of kinds of rule and of layouts. It imports no game and no model, so the settings can check them."""

import re

from unseen.config.custom import is_agent
from unseen.errors import UnseenError, suggest

RULE_KINDS = ("controls", "goal", "hazard", "cue")
LAYOUTS = ("room", "hall", "cluttered", "walled", "varied")
NAME = "[a-z][a-z0-9_]*"


def name_of(source: str) -> str:
    """As ids and tables have it. A user's FILE.py:CLASS goes by its class, in lower case."""
    return source.rpartition(":")[2].lower()


def checked(source: str, what: str, ours: tuple[str, ...]) -> str:
    """One of `ours`, or a user's FILE.py:CLASS."""
    name = name_of(source)
    if not is_agent(source):
        if source.lower() not in ours:
            raise UnseenError(f"unknown {what} '{source}'. {suggest(name, ours)} Name your own as FILE.py:CLASS.")
        return name
    if name in (*RULE_KINDS, *LAYOUTS) or not re.fullmatch(NAME, name):
        raise UnseenError(f"{source} needs a name that none of ours has, of English letters, digits and underscores.")
    return source
