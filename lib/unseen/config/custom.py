"""Files of a user's own that params.yaml or an argument names: levels, and classes such as agents."""

import ast
import hashlib
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unseen.config.workspace import find_root
from unseen.errors import UnseenError, suggest
from unseen.files import checksum

FOLDER = "custom"  # DVC watches it.
_folders: list[str] = []  # Those of users' files, which are at the end of sys.path.


def is_level(name: str) -> bool:
    return name.lower().endswith(".des")


def is_agent(name: str) -> bool:
    return name.rpartition(":")[0].lower().endswith(".py")


def locate(name: str) -> Path:
    """A relative path starts from here, or else from the workspace. An agent's class is not part of its path."""
    path = Path(name.rpartition(":")[0] if is_agent(name) else name).expanduser()
    for found in (path, (find_root() or Path()) / path):
        if found.exists():
            return found
    raise UnseenError(f"{path} does not exist. A relative path starts from the folder of params.yaml.")


def digest(name: str) -> str:
    """Of the file that `name` stands for, with the neighbours that it imports. Empty for a built-in name."""
    if not (is_level(name) or is_agent(name)):
        return ""
    if not (path := locate(name)).is_file():
        raise UnseenError(f"{path} is not a file.")
    files = [path, *sorted(_neighbours(path).values())] if is_agent(name) else [path]
    return hashlib.sha256("".join(map(checksum, files)).encode()).hexdigest()[:16]


def load_class(source: str, method: str) -> Any:
    """The class that FILE.py:CLASS names, which must have `method`. The file may import its neighbours."""
    if not is_agent(source):
        raise UnseenError(f"'{source}' should name a file and a class, such as custom/mine.py:Mine.")
    path, name = locate(source), source.rpartition(":")[2]
    folder = str(path.resolve().parent)
    sys.path[:] = [each for each in sys.path if each not in _folders]
    _folders[:] = dict.fromkeys([folder, *_folders])
    sys.path += _folders  # Last, so that a neighbour cannot stand in for a package that we import.
    for module in _neighbours(path):  # They may have been edited since a notebook last loaded them.
        if str(getattr(sys.modules.get(module), "__file__", "")).startswith(_sources_of(module)):
            del sys.modules[module]
    try:
        defined = runpy.run_path(str(path))
    except ImportError as error:
        raise UnseenError(f"{path} cannot be loaded: {error}.") from None
    classes = {key: each for key, each in defined.items() if isinstance(each, type) and hasattr(each, method)}
    if name not in classes:
        hint = suggest(name, classes) if classes else ""
        raise UnseenError(f"{path} has no class {name} with a method `{method}`. {hint}".strip())
    return classes[name]


def _sources_of(module: str) -> tuple[str, ...]:
    return tuple(str(Path(folder, *module.split("."))) for folder in _folders)


def _neighbours(path: Path) -> dict[str, Path]:
    """The modules beside `path` that it imports, directly or not, by name. A package counts whole."""
    found: dict[str, Path] = {}
    waiting = [path]
    while waiting:
        for name in _imported_by(waiting.pop()):
            for file in (*path.parent.glob(f"{name}.py"), *path.parent.glob(f"{name}/**/*.py")):
                module = ".".join(file.relative_to(path.parent).with_suffix("").parts).removesuffix(".__init__")
                if module not in found:
                    found[module] = file
                    waiting.append(file)
    return found


def _imported_by(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise UnseenError(f"{path} is not valid Python: {error.msg}, at line {error.lineno}.") from None
    except ValueError as error:
        raise UnseenError(f"{path} is not valid Python: {error}. Save it as UTF-8.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def named_in(settings: Any) -> Iterator[str]:
    """The levels and agents among nested settings."""
    if isinstance(settings, dict | list | tuple):
        for each in settings.values() if isinstance(settings, dict) else settings:
            yield from named_in(each)
    elif isinstance(settings, str) and (is_level(settings) or is_agent(settings)):
        yield settings
