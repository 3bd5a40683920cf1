"""What DVC says of a workspace's stages: which notebook each runs, what it writes, and whether it is stale."""

import functools
import re
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo

from unseen.errors import UnseenError
from unseen.files import files_in


class Graph:
    def __init__(self, root: Path) -> None:
        self._root = root
        try:
            self._index = Repo(str(root), uninitialized=True).index
            self._stages = [each for each in self._index.stages if each.path_in_repo == "dvc.yaml"]
        except DvcException as error:
            raise UnseenError(f"DVC cannot read the stages of {root}: {error}") from None

    @functools.cached_property
    def notebooks(self) -> dict[str, Path]:
        """Each stage that runs a notebook, in the order of dvc.yaml."""
        commands = {each.name: str(each.cmd) for each in self._stages}
        found = {name: re.fullmatch(r"unseen stage (notebooks/\S+)", command) for name, command in commands.items()}
        return {name: self._root / match[1] for name, match in found.items() if match}

    def outputs(self, notebook: Path) -> list[Path]:
        stages = (each for each in self._stages if self.notebooks.get(each.name) == notebook)
        return [Path(out.fs_path) for stage in stages for out in stage.outs]

    def stale(self) -> dict[str, list[str]]:
        """Each notebook's stage that is stale, with what changed: its own files, or else earlier stages.

        It is `dvc status`, but for data that is merely not on this machine, as in `dvc repro --allow-missing`. It takes
        none of DVC's locks, so it works while a stage runs.
        """
        stages = [each for each in self._stages if each.name in self.notebooks and not each.frozen]
        recorded = {out.def_path: out.hash_info for stage in stages for out in stage.outs}
        own = {stage: self._changes(stage, recorded) for stage in stages}
        has_run = {stage for stage in stages if any(out.hash_info for out in stage.outs)}

        @functools.cache
        def changes(stage: Any) -> list[str]:
            earlier = sorted(each.name for each in self._index.graph[stage] if each in has_run and changes(each))
            return own[stage] or [f"what the stage {name} depends on" for name in earlier]

        return {stage.name: changes(stage) for stage in stages if changes(stage)}

    def _changes(self, stage: Any, recorded: dict[str, Any]) -> list[str]:
        changed = ["its command"] if stage.cmd_changed else []
        for entry in (*stage.deps, *stage.outs):
            if entry.def_path.split("/")[0] in ("artifacts", "data") and not files_in(Path(entry.fs_path)):
                differs = not entry.hash_info or entry.hash_info != recorded.get(entry.def_path, entry.hash_info)
            else:
                differs = bool(entry.workspace_status())
            if differs:
                changed.append(entry.def_path)
        return changed
