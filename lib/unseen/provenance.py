"""Where the library is installed, and from which commit."""

import functools
import itertools
import shutil
import subprocess
from collections.abc import Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from unseen import __version__

PACKAGE = Path(__file__).parent
# What a new workspace is copied from. A wheel carries it; an editable install takes it from the checkout.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]

# The games and the numerical libraries. Code that imports one has another fingerprint with another release of it.
_PACKAGES = ("minihack", "nle", "minigrid", "textworld", "jericho", "numpy", "torch", "transformers")


def commit() -> str:
    """Of the checkout that the library runs from. An installed one has only its version."""
    root = PACKAGE.resolve().parents[1]
    if not (root / ".git").exists() or not shutil.which("git"):
        return ""
    head, changes = (
        subprocess.run(["git", *words], cwd=root, capture_output=True, text=True).stdout.strip()
        for words in (["rev-parse", "--short", "HEAD"], ["status", "--porcelain", "lib", "notebooks"])
    )
    return head + " with changes" * bool(changes)


def versions() -> dict[str, str]:
    """The CPU and CUDA builds of torch are one release, so a stored run is the same file with either."""
    return {name: build.partition("+")[0] for name, build in builds().items()}


@functools.cache
def builds() -> dict[str, str]:
    """The full versions of those that are installed: training needs no game."""
    return {"unseen": __version__} | {name: found.version for name in _PACKAGES for found in _installed(name)}


def _installed(name: str) -> Iterator[Distribution]:
    return itertools.islice(distributions(name=name), 1)
