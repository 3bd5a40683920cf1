"""Which stories params.yaml asks for, and where their files are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unseen.config.workspace import Workspace
from unseen.envs.downloads import UnreachableError
from unseen.envs.jericho.game import open_story
from unseen.envs.jericho.practice import PRACTICE, practice_story
from unseen.envs.jericho.stories import FILES, STORIES
from unseen.errors import UnseenError, suggest
from unseen.files import checksum
from unseen.text.layout import cache_path

NO_STORY = "The story could not be downloaded. Run `unseen data jericho`, with or without `--from DIR`."


@dataclass(frozen=True)
class JerichoEnvironment:
    """One story, and the seed that plays it."""

    name: str
    story: Path
    cache: Path
    seed: int

    @property
    def origin(self) -> dict[str, Any]:
        return {"game": self.name}

    @property
    def identity(self) -> list[object]:
        return [checksum(self.story), self.seed]


def stage_path(workspace: Workspace, stage: str) -> Path:
    return workspace.artifacts / "jericho" / stage


def game_names(workspace: Workspace) -> list[str]:
    """A story given by its path is named after its file."""
    names = [Path(game).stem.lower() for game in workspace.params.jericho.games]
    if len(set(names)) < len(names):
        raise UnseenError("params.yaml: jericho.games: two stories have the same name. Rename one of the files.")
    return names


def find_stories(workspace: Workspace) -> dict[str, Path]:
    """Those that can be had, each checked by loading it. The paper's are downloaded if they are not here."""
    games, folder, cache = workspace.params.jericho.games, STORIES.folder(workspace.root), cache_path(workspace)
    if any(game.lower() in FILES for game in games):
        try:
            STORIES.provide(folder)
        except UnreachableError as error:
            print(f"The paper's stories will not run: {error}", flush=True)
    found = {}
    for name, game in zip(game_names(workspace), games, strict=True):
        if game.lower() in FILES:
            if folder.exists():
                found[name] = folder / FILES[name]
        elif game.lower() in PRACTICE:
            found[name] = practice_story(name, cache)
        elif (path := workspace.root / Path(game).expanduser()).is_file():
            with open_story(path, cache):
                found[name] = path
        else:
            advice = suggest(game, [*FILES, *PRACTICE])
            raise UnseenError(f"params.yaml: jericho.games: '{game}' is neither a file nor a known story. {advice}")
    return found
