"""Fingerprints of settings and code, which decide whether stored work is still current."""

import ast
import functools
import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unseen import __version__

PACKAGE = Path(__file__).parent

# Modules that can change how a result is checked, scheduled or filed, but not its value.
_PLUMBING = {"errors", "files", "jobs", "progress", "provenance", "config.loading", "config.schema"}


def fingerprint(*values: Any) -> str:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


@functools.cache
def code_fingerprint(module: str) -> str:
    """Covers `module` and all of `unseen` that it imports, but not comments, docstrings or layout."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        inner = name.removeprefix("unseen.")
        path = PACKAGE / inner.replace(".", "/")
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if name in sources or inner in _PLUMBING or not path.is_file():
            continue
        tree = ast.parse(path.read_text(encoding="utf-8"))
        sources[name] = _without_docstrings(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("unseen."):
                waiting += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return fingerprint(sources)


def _without_docstrings(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def versions() -> dict[str, str]:
    packages = ("minihack", "nle", "minigrid", "numpy", "torch")
    return {"unseen": __version__} | {name: version(name) for name in packages}
