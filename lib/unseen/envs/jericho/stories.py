"""Story files: the paper's five games, and two small ones of our own for the smoke profile and for tests.

The paper's carry no licence, so they are never committed or packaged.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from unseen.config.seeds import generator
from unseen.config.story_files import TEXTWORLD_PREFIX
from unseen.envs.downloads import Pinned
from unseen.envs.twc.generator import generate_game, items
from unseen.envs.twc.interpreter import compile_game
from unseen.errors import UnseenError, suggest
from unseen.files import atomic, write_text

_COMMIT = "bfd7544aa1f50549fc327bd4eb3bc8144bfd80ea"
STORIES = Pinned(
    "jericho",
    "the folder jericho-game-suite of github.com/BYU-PCCL/z-machine-games",
    f"https://raw.githubusercontent.com/BYU-PCCL/z-machine-games/{_COMMIT}/jericho-game-suite",
    {
        "zork1.z5": "b732a93a6244ddd92a9b9a3e3a46c687",
        "detective.z5": "822655c9be83e292e06d3d3b1d6a9734",
        "pentari.z5": "f24c6863468823b744e910ccfe997c6d",
        "inhumane.z5": "84d3ce7ccfafb873736490811a0cc78c",
        "enchanter.z3": "ad3cdea88d81033fe29167688bd98c31",
    },
    "md5",  # By which Jericho knows a story.
)
# The five Inform 6 stories with the shortest walkthroughs, of those that the search for valid actions was not tried on.
HELD_OUT = Pinned(
    "jericho-held-out",
    STORIES.origin,
    STORIES.url,
    {
        "acorncourt.z5": "a61400439aa76f8faba3b8f01edd4a72",
        "905.z5": "4c5067169b834d247a30bb08d1039896",
        "loose.z5": "31a0c1e360dce94aa5bece5240691d17",
        "library.z5": "daf57133d346442b983bd333fb586cc4",
        "awaken.z5": "9ba48c72d96ab3e7956a8570b12d34d6",
    },
    "md5",
)
FILES = {name.partition(".")[0]: name for name in STORIES.checksums}
PRACTICE = ("practice", "practice2")


def check_games(games: Sequence[str], root: Path) -> None:
    """Each of `jericho.games` is a known game or a file, and has a name of its own."""
    if len({Path(game).stem.lower() for game in games}) < len(games):
        raise UnseenError("params.yaml: jericho.games: two games have the same name. Rename one of the files.")
    for game in games:
        if game.lower() not in (*FILES, *PRACTICE) and not (root / Path(game).expanduser()).is_file():
            advice = suggest(game, [*FILES, *PRACTICE])
            raise UnseenError(f"params.yaml: jericho.games: '{game}' is neither a file nor a known game. {advice}")


def practice_story(name: str, cache: Path) -> Path:
    """Compile a practice game. It gets a name by which Jericho knows it for one of TextWorld's.

    Its rules lie beside it, and list its commands several times as fast as trials do.
    """
    definition = cache / "stories" / f"{name}.json"
    write_text(definition, json.dumps(generate_game("easy", items(False), generator("fiction", name))))
    compiled = compile_game(definition, cache)
    story = compiled.with_name(f"{TEXTWORLD_PREFIX}{name}.z8")
    for suffix in (".json", ".z8"):
        if not story.with_suffix(suffix).exists():
            with atomic(story.with_suffix(suffix)) as scratch:
                scratch.write_bytes(compiled.with_suffix(suffix).read_bytes())
    return story
