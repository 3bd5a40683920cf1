"""Files of a user's own that params.yaml or an argument names: levels, and classes such as agents."""

import ast
import contextlib
import dataclasses
import importlib.util
import os
import runpy
import sys
import traceback
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unseen.config.fields import MAY_BE_PATH
from unseen.config.reads import Reads
from unseen.config.story_files import rules_of
from unseen.errors import UnseenError, forbid_exit, suggest
from unseen.files import content_key, files_in
from unseen.fingerprints import code_in, fingerprint

FOLDER = "custom"  # DVC watches it.
_COMPILED = (".safetensors", ".pt", ".onnx", ".gguf", ".h5", ".hdf5", ".parquet", ".sqlite")  # Read outside Python.
_folders: list[str] = []  # Those of users' files, which are at the end of sys.path.


def find_root() -> Path | None:
    """The workspace around the current folder."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "params.yaml").is_file()), None)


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
    """Of the level or the class that `name` stands for, with all that it reads. Empty for any other name."""
    if not (is_level(name) or is_agent(name)):
        return ""
    if not (path := locate(name)).is_file():
        raise UnseenError(f"{path} is not a file.")
    if is_level(name):
        return content_key(path)
    code = [path, *sorted(_neighbours(path).values())]
    compiled = [each for file in code for each in _read_by_compiled_code(file)]
    changed = [Reads(file, find_root()).changed() for file in code]
    return fingerprint(list(map(content_key, [*code, *compiled])), changed, code_in(map(_text_of, code)))


def paths_of(source: str) -> list[Path]:
    """The file or folder of a story, a model or a dataset, unless `source` is only a name for one."""
    found = _existing(source.removeprefix("words:"), find_root() or Path())
    return [*found, *(rules for path in found for rules in rules_of(path))]


def _read_by_compiled_code(file: Path) -> Iterator[Path]:
    """Python never sees these opened. They count by the file's own name, their path, or that of a folder beside it."""
    root = find_root() or Path()
    named = [found for text in _strings_in(file) for found in _existing(text, file.parent, root)]
    for path in (*map(file.with_suffix, _COMPILED), *named):
        if path.is_file() or path.resolve().parent == file.resolve().parent != root.resolve():
            yield from (each for each in files_in(path) if each.suffix in _COMPILED)


def _existing(text: str, *folders: Path) -> list[Path]:
    paths = (folder / os.path.expanduser(text) for folder in folders)  # noqa: PTH111
    return [path for path in paths if text.strip("./~") and os.path.exists(path)][:1]  # noqa: PTH110


@contextlib.contextmanager
def blame(source: str) -> Iterator[None]:
    """Turn a failure of the user's code, or its call of sys.exit, into a message that names its class and its line."""
    try:
        with forbid_exit("it"):
            yield
    except Exception as error:
        folder = locate(source).resolve().parent
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).resolve().parent == folder]
        where = f" at line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
        cause = str(error) if isinstance(error, UnseenError) else f"{type(error).__name__}: {error}"
        raise UnseenError(f"{source} failed{where}: {cause}") from error


def load_class(source: str, method: str, or_function: bool = False) -> Any:
    """The class that FILE.py:CLASS names, which must have `method`. The file may import its neighbours."""
    if not is_agent(source):
        raise UnseenError(f"'{source}' should name a file and a class, such as custom/mine.py:Mine.")
    path, name = locate(source), source.rpartition(":")[2]
    folder = str(path.resolve().parent)
    sys.path[:] = [each for each in sys.path if each not in _folders]
    _folders[:] = dict.fromkeys([folder, *_folders])
    sys.path += _folders  # Last, so that a neighbour cannot stand in for a package that we import.
    neighbours = _neighbours(path)
    for file in (path, *neighbours.values()):
        Reads(file, find_root()).watch()
    for module, file in neighbours.items():  # They may have been edited since they were last loaded.
        with contextlib.suppress(OSError):  # Python would trust it after an edit of equal size in the same second.
            Path(importlib.util.cache_from_source(str(file))).unlink()
        if str(getattr(sys.modules.get(module), "__file__", "")).startswith(_sources_of(module)):
            del sys.modules[module]
    try:
        with forbid_exit(str(path)):
            defined = runpy.run_path(str(path))
    except ImportError as error:
        raise UnseenError(f"{path} cannot be loaded: {error}.") from None
    classes = {key: each for key, each in defined.items() if isinstance(each, type) and hasattr(each, method)}
    if or_function and callable(defined.get(name)) and not isinstance(defined[name], type):
        return defined[name]
    if name not in classes:
        hint = suggest(name, classes) if classes else ""
        nor = ", and no such function" if or_function else ""
        raise UnseenError(f"{path} has no class {name} with a method `{method}`{nor}. {hint}".strip())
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


def _text_of(path: Path) -> str:
    return ast.unparse(_parsed(path))


def _parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise UnseenError(f"{path} is not valid Python: {error.msg}, at line {error.lineno}.") from None
    except ValueError as error:
        raise UnseenError(f"{path} is not valid Python: {error}. Save it as UTF-8.") from None


def _strings_in(path: Path) -> list[str]:
    constants = (node.value for node in ast.walk(_parsed(path)) if isinstance(node, ast.Constant))
    return [each for each in constants if isinstance(each, str)]


def _imported_by(path: Path) -> Iterator[str]:
    """A string counts too, since importlib takes one."""
    yield from filter(str.isidentifier, _strings_in(path))
    for node in ast.walk(_parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def files_named(read: Any, params: Any) -> dict[str, str]:
    """A fingerprint of each level, class, file or folder that the nested settings `read` name. They are of `params`."""
    sources = set(_sources_in(params))
    held = {
        name: digest(name) or " ".join(map(content_key, paths_of(name) if name in sources else ()))
        for name in _texts_in(read)
    }
    return {name: key for name, key in held.items() if key}


def _sources_in(settings: Any) -> Iterator[str]:
    """The values whose type is `Source`. No other text is a path, whichever files exist."""
    if dataclasses.is_dataclass(settings):
        for name, kind in typing.get_type_hints(type(settings), include_extras=True).items():
            value = getattr(settings, name, None)
            yield from _texts_in(value) if _may_be_path(kind) else _sources_in(value)


def _may_be_path(kind: Any) -> bool:
    return kind is MAY_BE_PATH or any(map(_may_be_path, typing.get_args(kind)))


def _texts_in(settings: Any) -> Iterator[str]:
    if isinstance(settings, dict | list | tuple):
        for each in settings.values() if isinstance(settings, dict) else settings:
            yield from _texts_in(each)
    elif isinstance(settings, str):
        yield settings
