"""A small story of our own, compiled by TextWorld, for the smoke profile and for tests."""

import json
from pathlib import Path

from unseen.config.seeds import generator
from unseen.envs.twc.catalogue import items
from unseen.envs.twc.generator import generate_game
from unseen.envs.twc.interpreter import compile_game
from unseen.files import atomic, write_text

PRACTICE = ("practice", "practice2")


def practice_story(name: str, cache: Path) -> Path:
    """Jericho supports any of TextWorld's stories whose file name starts with `tw-`."""
    definition = cache / "stories" / f"{name}.json"
    write_text(definition, json.dumps(generate_game("easy", items(False), generator("fiction", name))))
    compiled = compile_game(definition, cache)
    if not (story := compiled.with_name(f"tw-{name}.z8")).exists():
        with atomic(story) as scratch:
            scratch.write_bytes(compiled.read_bytes())
    return story
