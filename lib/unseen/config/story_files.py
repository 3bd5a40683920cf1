"""Which story files TextWorld made, and what goes with one. Each interpreter's process imports this, so it is light."""

from pathlib import Path

TEXTWORLD_PREFIX = "tw-"  # Jericho knows such a story by the start of its file's name.


def is_textworld(story: Path) -> bool:
    return story.name.startswith(TEXTWORLD_PREFIX)


def rules_of(story: Path) -> list[Path]:
    """TextWorld's file, if this story has one."""
    return [path for path in [story.with_suffix(".json")] if path.is_file()] if is_textworld(story) else []
