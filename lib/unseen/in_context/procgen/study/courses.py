"""What one seed plays of one game, whoever plays it: the levels, and the expert's demonstrations of them."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unseen.envs.procgen.levels import new_levels
from unseen.errors import UnseenError
from unseen.files import has_key, read_manifest, write_json
from unseen.in_context.demonstrations import make_navigation, relive
from unseen.in_context.evaluation import Shown, digits, seed_levels
from unseen.in_context.procgen.expert import ExpertSpec
from unseen.in_context.procgen.recording import demonstrate
from unseen.provenance import code_fingerprint, fingerprint

VERSION = 1
_AT_ONCE = 20  # Levels whose demonstrations are in memory as frames: up to 1 GB.


@dataclass(frozen=True)
class EvaluationSpec:
    task: str
    seed: int
    split: str
    levels: int
    episodes: int
    sticky: float
    step_limit: int
    demonstrations: int  # Of each level. A match shows the first few.
    trained_levels: int  # Those of this game that training saw. Their twins under other numbers are passed over.
    teacher: ExpertSpec

    @property
    def key(self) -> str:
        return fingerprint(asdict(self), code_fingerprint(__name__))


def prepare(course: EvaluationSpec, path: Path) -> dict[str, Any]:
    """Demonstrations are stored as the actions that replay them."""
    if not has_key(path, "demonstrations", VERSION, course.key):
        candidates = seed_levels(course.split, course.seed)
        levels = list(
            itertools.islice(new_levels(course.task, candidates, range(course.trained_levels)), course.levels)
        )
        if len(levels) < course.levels:
            raise UnseenError(f"only {len(levels)} levels of {course.task} are new, and {course.levels} are needed.")
        terms = course.demonstrations, course.seed, course.step_limit, course.teacher
        with make_navigation(course.task, course.sticky) as env:
            shown = {
                level: [
                    {"executed": digits(each.steps["executed"]), "chosen": digits(each.steps["action"])}
                    for each in demonstrate(env, course.task, level, *terms)
                ]
                for level in levels
            }
        stored = {"key": course.key, "levels": shown, "skipped_levels": levels[-1] + 1 - candidates[0] - len(levels)}
        write_json(path, {"format": "unseen-demonstrations", "version": VERSION} | stored)
    return read_demonstrations(path)


def read_demonstrations(path: Path) -> dict[str, Any]:
    return read_manifest(path, "demonstrations", VERSION)


def in_batches(task: str, stored: dict[str, Any]) -> Iterator[Shown]:
    levels = sorted(map(int, stored["levels"]))
    for first in range(0, len(levels), _AT_ONCE):
        batch = levels[first : first + _AT_ONCE]
        yield {level: [relive(task, level, **each) for each in stored["levels"][str(level)]] for level in batch}
