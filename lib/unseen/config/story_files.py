"""Which names are of text games, and what goes with a story. Each interpreter imports this, so it is light."""

import re
from pathlib import Path

TEXTWORLD_PREFIX = "tw-"  # Jericho knows such a story by the start of its file's name.
_NAMES = re.compile(r"twc-[\w-]*|zork1|detective|pentari|inhumane|enchanter|practice2?")


def is_story_file(name: str) -> bool:
    return bool(re.fullmatch(r"\.(z[1-8]|dat)", Path(name).suffix.lower()))


def is_text_game(name: str) -> bool:
    return is_story_file(name) or bool(_NAMES.fullmatch(name.lower()))


def is_textworld(story: Path) -> bool:
    return story.name.startswith(TEXTWORLD_PREFIX)


def rules_of(story: Path) -> list[Path]:
    """TextWorld's file, if this story has one."""
    return [path for path in [story.with_suffix(".json")] if path.is_file()] if is_textworld(story) else []
