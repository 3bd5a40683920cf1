"""Fingerprints of code: of our modules that it imports by any route, and of the installed packages that they import.

An import inside a function counts, and so does a string such as "unseen.module:name". One under `if TYPE_CHECKING`
never runs, and does not count. Nor do comments, docstrings and layout.
"""

import ast
import functools
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from unseen import _HOMES, _SOURCES
from unseen.errors import UnseenError

_ROOT = str(Path(__file__).parents[1])
_EXECUTOR = "unseen.pipeline.executor"  # Where a job runs changes no result, so the walk stops here.
_REFERENCE = re.compile(r"(unseen(?:\.\w+)+):\w+")


class Code(NamedTuple):
    modules: dict[str, str]  # The fingerprint of each of our modules, and of each source that was given.
    packages: dict[str, str]  # The release of each package that they import, and of all that those require.


def fingerprint(*values: Any) -> str:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


def code_in(sources: Iterable[str]) -> Code:
    """Of source text, such as a notebook's cells, with all that it imports."""
    parsed = [_parse(source) for source in sources]
    code = code_of(*(name for each in parsed for name in each.imports))
    return Code(code.modules | {str(number): each.digest for number, each in enumerate(parsed)}, code.packages)


def code_of(*names: str) -> Code:
    """Of these modules, with all that they import. It is an error if one has changed since `unseen` was imported."""
    modules, packages, waiting, seen = dict[str, str](), dict[str, str](), list(names), set[str]()
    while waiting:
        if (name := waiting.pop()) in seen or name.startswith(_EXECUTOR):
            continue
        seen.add(name)
        if (top := name.partition(".")[0]) != "unseen":
            packages |= _releases(top)
        elif name != top:  # The package's own __init__.py holds only its version and its public names.
            waiting += [name.rpartition(".")[0], _HOMES.get(name, name)]
            if parsed := _read_module(name):
                modules[name] = parsed.digest
                waiting += parsed.imports
    return Code(modules, packages)


def code_fingerprint(module: str) -> str:
    return fingerprint(code_of(module))


def is_installed(module: str) -> bool:
    """Whether it is ours, Python's or a package's, so that `code_of` covers it."""
    return (top := module.partition(".")[0]) == "unseen" or top in sys.stdlib_module_names or top in _distributions()


class _Parsed(NamedTuple):
    digest: str
    imports: frozenset[str]


def _read_module(name: str) -> _Parsed | None:
    stem = os.sep.join([_ROOT, *name.split(".")])  # noqa: PTH118
    if not (path := next(filter(_SOURCES.__contains__, (f"{stem}.py", f"{stem}{os.sep}__init__.py")), None)):
        return None
    try:
        if (parsed := _parse(_SOURCES[path])) == _parse(Path(path).read_bytes()):
            return parsed
    except (FileNotFoundError, SyntaxError):
        pass
    raise UnseenError(f"{path} has changed since `unseen` was imported. Restart the kernel, or run the command again.")


@functools.cache
def _parse(source: str | bytes) -> _Parsed:
    tree, imports = ast.parse(source), set[str]()
    waiting: list[ast.AST] = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node):
                del node.body[0]
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                node.body = []
        imports.update(_imported_by(node))
        waiting += ast.iter_child_nodes(node)
    return _Parsed(fingerprint(ast.unparse(tree)), frozenset(imports))


def _imported_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom(module=str(module)):
            yield from (f"{module}.{alias.name}" for alias in node.names)
        case ast.Attribute():  # As in unseen.evaluate or envs.make, which are imported when they are used.
            yield from _HOMES.keys() & {(dotted := _dotted(node)), f"unseen.{dotted}"}
        case ast.Constant(value=str(text)) if reference := _REFERENCE.fullmatch(text):
            yield reference[1]


def _dotted(node: ast.expr) -> str:
    return f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")


@functools.cache
def _releases(package: str) -> dict[str, str]:
    """A requirement with a marker, and a build such as torch's `+cpu`, differ between machines, and are left out."""
    found, waiting = {}, list(_distributions().get(package, ()))
    while waiting:
        if (name := re.sub(r"[-_.]+", "-", waiting.pop()).lower()) not in found and (installed := _installed(name)):
            found[name], required = installed
            waiting += required
    return found


@functools.cache
def _installed(name: str) -> tuple[str, list[str]] | None:
    try:
        about = metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return None
    required = [re.split(r"[^\w.-]", each)[0] for each in about.get_all("Requires-Dist", []) if ";" not in each]
    return about["Version"].partition("+")[0], required


_distributions = functools.cache(metadata.packages_distributions)
