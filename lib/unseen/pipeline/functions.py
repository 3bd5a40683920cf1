"""The fingerprint of a function in memory, such as one that a notebook defines."""

import dataclasses
import dis
import functools
import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib

from unseen.files import checksum
from unseen.fingerprints import code_of, fingerprint, is_installed
from unseen.pipeline.workspace import Workspace


def function_key(function: Any) -> str:
    """Of its instructions, and of every value and helper that it reaches by a default, a closure or a global name.

    What comes from our library, or from an installed package, counts by its name and that module's code.
    """
    modules, numbers, held = set[str](), dict[int, int](), list[Any]()

    def content(value: Any, names: tuple[str, ...] = ()) -> Any:
        """`names` are those that the function at hand uses. They say which part of a user's module counts."""
        if value is None or isinstance(value, str | bytes | int | float):
            return repr(value)
        if isinstance(value, Path):
            return checksum(value) if value.is_file() else value.name
        if isinstance(value, set | frozenset):
            return sorted(fingerprint(content(each)) for each in value)
        if isinstance(value, ModuleType) and is_installed(value.__name__):
            modules.add(value.__name__)
            return value.__name__
        if isinstance(value, FunctionType | type) and is_installed(home := _home_of(value)):
            modules.add(home)
            return [value.__qualname__, content(getattr(value, "__wrapped__", None))]  # A decorator's may be a user's.
        if not isinstance(value, tuple):  # It may hold itself, as a recursive function does.
            if (place := hash((id(value), names if isinstance(value, ModuleType) else ()))) in numbers:
                return numbers[place]
            numbers[place] = len(numbers)
            held.append(value)  # So that no other object takes its id.
        parts = _parts(value, names)
        return _pickled(value) if parts is None else [content(part, _names_of(value) or names) for part in parts]

    return fingerprint(content(function), code_of(*modules))


def _parts(value: Any, names: tuple[str, ...]) -> list[Any] | None:
    match value:
        case FunctionType():
            used = [
                (name, value.__globals__[name]) for name in _globals_in(value.__code__) if name in value.__globals__
            ]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, _closure(value), used]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case ModuleType():
            return [(name, vars(value)[name]) for name in names if name in vars(value)]
        case MethodType():
            return [value.__func__, value.__self__]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case type():
            own = (each for each in vars(value).items() if callable(each[1]) or not each[0].startswith("_"))
            return [value.__bases__, *own]
        case Mapping():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case Workspace():
            return [value.params]
    if inspect.getattr_static(value, "__wrapped__", None):  # As by functools.cache.
        return [value.__wrapped__]
    if dataclasses.is_dataclass(value):
        return [type(value), *(getattr(value, each.name) for each in dataclasses.fields(value) if each.compare)]
    return None if is_installed(type(value).__module__) else [type(value), getattr(value, "__dict__", {})]


def _pickled(value: Any) -> str:
    """What cannot be pickled, such as an open file, counts as itself, and so matches no stored row."""
    try:
        return joblib.hash(value)
    except Exception:
        return repr(value)


def _home_of(value: FunctionType | type) -> str:
    return value.__globals__.get("__name__", "") if isinstance(value, FunctionType) else value.__module__


def _closure(value: Any) -> list[Any]:
    return [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]


def _names_of(value: Any) -> tuple[str, ...]:
    codes = _nested(value.__code__) if isinstance(value, FunctionType) else ()
    return tuple(name for code in codes for name in code.co_names)


def _globals_in(outer: CodeType) -> list[str]:
    instructions = (each for code in _nested(outer) for each in dis.get_instructions(code))
    return [each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _nested(inner)
