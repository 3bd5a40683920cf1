"""The run that measures how often an expert succeeds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unseen.config.seeds import seed_levels
from unseen.files import has_key, read_manifest, write_json
from unseen.fingerprints import fingerprint
from unseen.in_context.demonstrations import record
from unseen.in_context.task import Task
from unseen.pipeline.keys import Run

VERSION = 1


@dataclass(frozen=True)
class Survey(Run):
    """Two tries at each of a seed's first validation levels: one without sticky actions, and one with them."""

    task: Task
    seed: int
    levels: int
    sticky: float

    def write(self, out: Path, key: str) -> None:
        """`layout` tells levels apart. It includes where the episode ends, so only a solved level has one."""
        episodes = []
        for sticky in dict.fromkeys((0.0, self.sticky)):
            with self.task.make(sticky) as env:
                for level in seed_levels("validation", self.seed)[: self.levels]:
                    episode = record(self.task, env, level, 0)
                    layout = fingerprint(self.task.layout(episode).hex()) if episode.success else None
                    outcome = {"success": int(episode.success), "steps": len(episode), "layout": layout}
                    episodes.append({"level": level, "sticky": sticky} | outcome)
        write_json(out, {"format": "unseen-survey", "version": VERSION, "key": key, "episodes": episodes})

    def is_stored(self, out: Path, key: str) -> bool:
        return has_key(out, "survey", VERSION, key)


def read_survey(path: Path) -> list[dict[str, Any]]:
    survey = read_manifest(path, "survey", VERSION, episodes=list[dict])
    return [episode | {"key": survey["key"]} for episode in survey["episodes"]]
