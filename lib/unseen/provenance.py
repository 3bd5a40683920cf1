"""Fingerprints of settings and code, which decide whether stored work is still current."""

import ast
import functools
import hashlib
import itertools
import json
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any

from unseen import _MODULES, __version__

PACKAGE = Path(__file__).parent
# What a new workspace is copied from. A wheel carries it; an editable install takes it from the checkout.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]

# Modules that can change how a result is checked, scheduled or filed, but not its value.
_PLUMBING = {"errors", "files", "provenance", "text.memo", "config.loading", "config.schema", "config.workspace"}
_PLUMBING |= {f"pipeline.{name}" for name in ("bundles", "costs", "jobs", "progress", "runs", "slurm", "torchrun")}
# Work that uses a learned expert holds the key of its training, and other work does not depend on that code.
_KEYED = "in_context.learned_experts"


def fingerprint(*values: Any) -> str:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


@functools.cache
def code_fingerprint(module: str) -> str:
    """The fingerprint of one of our modules, with all of ours that it imports."""
    return source_fingerprint([f"import {module}"], without={_KEYED} - {module.removeprefix("unseen.")})


def source_fingerprint(sources: Sequence[str], without: Collection[str] = ()) -> str:
    """Covers `sources` and all of `unseen` that they import, but not comments, docstrings or layout."""
    trees = [ast.parse(source) for source in sources]
    code = {str(number): _without_docstrings(tree) for number, tree in enumerate(trees)}
    waiting = [name for tree in trees for name in _imports(tree)]
    while waiting:
        name = waiting.pop()
        path = PACKAGE.joinpath(*name.split("."))
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if name not in code and name not in _PLUMBING and name not in without and path.is_file():
            code[name], imported = _read(path.read_text(encoding="utf-8"))
            waiting += imported
    return fingerprint(code)


@functools.cache
def _read(source: str) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    return _without_docstrings(tree), _imports(tree)


def _imports(tree: ast.Module) -> list[str]:
    """What may be a module of ours among the imports, named from the package's root."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    ours = [name.removeprefix("unseen.") for name in names if name.startswith("unseen.")]
    return [_MODULES.get(name, name) for name in ours]


def _without_docstrings(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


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
    """Of those that are installed: training needs no game."""
    packages = ("minihack", "nle", "minigrid", "textworld", "jericho", "numpy", "torch", "transformers")
    return {"unseen": __version__} | {name: found.version for name in packages for found in _installed(name)}


def _installed(name: str) -> Iterator[Distribution]:
    return itertools.islice(distributions(name=name), 1)
