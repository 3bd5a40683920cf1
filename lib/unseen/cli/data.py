"""`unseen data`."""

from pathlib import Path

from unseen.config.workspace import find_root
from unseen.envs.household import benchmark
from unseen.errors import UnseenError
from unseen.text.twc.layout import benchmark_path


def data(name: str, source: Path | None) -> None:
    root = find_root()
    if root is None:
        raise UnseenError("no params.yaml here or above. Change to a workspace, or run `unseen init DIR`.")
    out = benchmark_path(root)
    if source:
        benchmark.import_folder(source.expanduser(), out)
    else:
        benchmark.download(out)
    print(f"The {len(benchmark.checksums())} games of {name} are in {out}, and their checksums agree.")
