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
from typing import Any, NamedTuple

from unseen import _MODULES, __version__

PACKAGE = Path(__file__).parent
# What a new workspace is copied from. A wheel carries it; an editable install takes it from the checkout.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]

# The games and the numerical libraries. Code that imports one has another fingerprint with another release of it.
_PACKAGES = ("minihack", "nle", "minigrid", "textworld", "jericho", "numpy", "torch", "transformers")
# Work that uses a learned expert holds the key of its training, and other work does not depend on that code.
_KEYED = "in_context.learned_experts"
# A run's key and a stage's plan hold the values of their settings, so this module counts only by what else they use.
_SCHEMA = "config.schema"


def fingerprint(*values: Any) -> str:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


@functools.cache
def code_fingerprint(module: str) -> str:
    """The fingerprint of one of our modules, with all of ours that it imports."""
    return source_fingerprint([f"import {module}"], without={_KEYED} - {module.removeprefix("unseen.")})


def source_fingerprint(sources: Sequence[str], without: Collection[str] = ()) -> str:
    """Covers `sources` and all of `unseen` that they import by any route, but not comments, docstrings or layout."""
    read = {str(number): _read(source) for number, source in enumerate(sources)}
    waiting, releases = [name for each in read.values() for name in each.imports], {}
    while waiting:
        name = waiting.pop()
        if name in read or name in without:
            continue
        if name in _PACKAGES:
            releases[name] = versions().get(name, "")
        elif (path := _module_path(name)).is_file():
            read[name] = _read(path.read_text(encoding="utf-8"))
            waiting += [*read[name].imports, *name.rsplit(".", 1)[:1]]  # Its package's __init__.py runs too.
    code = {name: each.code for name, each in read.items()}
    if schema := read.pop(_SCHEMA, None):
        code[_SCHEMA] = _used_part(schema.code, set().union(*(each.uses for each in read.values())))
    return fingerprint(code | releases)


def _module_path(name: str) -> Path:
    path = PACKAGE.joinpath(*name.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


class _Source(NamedTuple):
    code: str
    imports: list[str]
    uses: set[str]  # Each "name" that it takes from the schema, and each public ".attribute" of anything.


@functools.cache
def _read(source: str) -> _Source:
    tree = ast.parse(source)
    imports = _imports(tree)
    uses = {name.removeprefix(f"{_SCHEMA}.") for name in imports if name.startswith(f"{_SCHEMA}.")}
    public = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node.attr[0] != "_"}
    has_module = any(isinstance(node, ast.alias) and node.name.endswith("schema") for node in ast.walk(tree))
    uses |= {f".{name}" for name in public} | (public if has_module else set())
    return _Source(_without_docstrings(tree), imports, uses)


def _used_part(schema: str, uses: set[str]) -> str:
    """The schema's constants, functions and methods that `uses` names, with those that they name in turn."""
    definitions, counted = _definitions(schema), 0
    while True:
        used = [each for each in definitions if not each.names or "*" in uses or each.names & uses]
        if len(used) == counted:
            return "\n".join(sorted(each.code for each in used))
        uses, counted = uses.union(*(each.uses for each in used)), len(used)


class _Definition(NamedTuple):
    code: str
    names: set[str]  # By which it is used. With none, it may take effect unnamed.
    uses: set[str]


@functools.cache
def _definitions(schema: str) -> list[_Definition]:
    """Of a settings class, the members that are not its fields. pydantic calls a validator, so no code names one."""
    found = []
    for top in ast.parse(schema).body:
        owner, members = "", [top]
        if isinstance(top, ast.ClassDef) and any("dataclass" in ast.unparse(each) for each in top.decorator_list):
            owner, members = f"{top.name}: ", top.body
        for node in members:
            is_field = owner and isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.unparse(node.annotation)
            if not is_field and not isinstance(node, ast.Import | ast.ImportFrom | ast.Pass):
                names = {f".{name}" if owner else name for name in _names(node)}
                uses = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
                uses |= {f".{each.attr}" for each in ast.walk(node) if isinstance(each, ast.Attribute)}
                found.append(_Definition(owner + ast.unparse(node), names, uses))
    return found


def _names(node: ast.stmt) -> set[str]:
    """Those that a statement binds. A method such as __len__ is called without its name; __post_init__ validates."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return set() if node.name.startswith("__") and node.name != "__post_init__" else {node.name}
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return {each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)}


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


def versions() -> dict[str, str]:
    """The CPU and CUDA builds of torch are one release, so a stored run is the same file with either."""
    return {name: build.partition("+")[0] for name, build in builds().items()}


@functools.cache
def builds() -> dict[str, str]:
    """The full versions of those that are installed: training needs no game."""
    return {"unseen": __version__} | {name: found.version for name in _PACKAGES for found in _installed(name)}


def _installed(name: str) -> Iterator[Distribution]:
    return itertools.islice(distributions(name=name), 1)
