"""`unseen data`."""

from pathlib import Path

from unseen.envs.downloads import data_root
from unseen.envs.jericho.stories import HELD_OUT, STORIES
from unseen.envs.procgen import wheel
from unseen.envs.twc.benchmark import BENCHMARK, OBJECTS

PINNED = {each.name: each for each in (BENCHMARK, OBJECTS, STORIES, HELD_OUT)}


def data(name: str, source: Path | None) -> None:
    if name == "procgen":
        wheel.install(source and source.expanduser())
        wheel.library()
        print(f"Procgen {wheel.VERSION} is in {wheel.FOLDER}, and its checksum agrees.")
        return
    pinned = PINNED[name]
    out = pinned.folder(data_root())
    if source:
        pinned.import_folder(source.expanduser(), out)
    else:
        pinned.download(out)
    what = "files" if pinned is OBJECTS else "games"
    print(f"The {len(pinned.checksums)} {what} of {name} are in {out}, and their checksums agree.")
