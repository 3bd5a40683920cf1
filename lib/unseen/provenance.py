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

# The games and the numerical libraries. Code that imports one has another fingerprint with another release of it.
_PACKAGES = ("minihack", "nle", "minigrid", "textworld", "jericho", "numpy", "torch", "transformers")
# Work that uses a learned expert holds the key of its training, and other work does not depend on that code.
_KEYED = "in_context.learned_experts"


def fingerprint(*values: Any) -> str:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


@functools.cache
def code_fingerprint(module: str) -> str:
    """The fingerprint of one of our modules, with all of ours that it imports."""
    return source_fingerprint([f"import {module}"], without={_KEYED} - {module.removeprefix("unseen.")})


def source_fingerprint(sources: Sequence[str], without: Collection[str] = ()) -> str:
    """Covers `sources` and all of `unseen` that they import by any route, but not comments, docstrings or layout."""
    trees = [ast.parse(source) for source in sources]
    code = {str(number): _without_docstrings(tree) for number, tree in enumerate(trees)}
    waiting = [name for tree in trees for name in _imports(tree)]
    while waiting:
        name = waiting.pop()
        if name in code or name in without:
            continue
        if name in _PACKAGES:
            code[name] = versions().get(name, "").partition("+")[0]  # The CPU and CUDA builds of torch are one release.
        elif (path := _module_path(name)).is_file():
            code[name], imported = _read(path.read_text(encoding="utf-8"))
            waiting += [*imported, *name.rsplit(".", 1)[:1]]  # Its package's __init__.py runs too.
    return fingerprint(code)


def _module_path(name: str) -> Path:
    path = PACKAGE.joinpath(*name.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@functools.cache
def _read(source: str) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    return _without_docstrings(tree), _imports(tree)


def _imports(tree: ast.Module) -> list[str]:
    """What may be a module of ours among the imports, named from the package's root, and any of _PACKAGES."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "unseen":
            names.append(f"unseen.{node.attr}")  # As in unseen.evaluate, which is imported when it is used.
    ours = [name.removeprefix("unseen.") for name in names if name.startswith("unseen.")]
    theirs = {name.partition(".")[0] for name in names}.intersection(_PACKAGES)
    return [*(_MODULES.get(name, name) for name in ours), *theirs]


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


@functools.cache
def versions() -> dict[str, str]:
    """Of those that are installed: training needs no game."""
    return {"unseen": __version__} | {name: found.version for name in _PACKAGES for found in _installed(name)}


def _installed(name: str) -> Iterator[Distribution]:
    return itertools.islice(distributions(name=name), 1)
