"""Where the library is installed, and from which commit."""

import shutil
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).parent
# What a new workspace is copied from. A wheel carries it; an editable install takes it from the checkout.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]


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
