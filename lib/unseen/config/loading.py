"""Reading params.yaml: the chosen profile laid over the settings above it, and checked."""

import dataclasses
import functools
import importlib
import reprlib
import typing
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from unseen.config.fields import ONE_EXPERIMENT
from unseen.errors import UnseenError, suggest

if TYPE_CHECKING:
    from unseen.params import Params

PROFILES = ("smoke", "laptop", "paper")  # From the least real to the most.
_MAX_BYTES = 100_000
_Config = TypeVar("_Config")
_adapter: Callable[[Any], TypeAdapter] = functools.cache(TypeAdapter)


def load_params(path: Path, profile: str | None = None) -> "Params":
    """The settings of `profile`, or of the one that the file chooses. Every profile is checked."""
    schema, base = _schema(), read_yaml(path)
    overlays = base.pop("profiles", None) or {}
    if not isinstance(overlays, dict) or not all(isinstance(each or {}, dict) for each in overlays.values()):
        raise UnseenError(f"{path}: profiles: should map each profile's name to the settings that it changes.")
    for name in overlays:
        if name not in PROFILES:
            raise UnseenError(f"{path}: profiles.{name}: unknown profile. {suggest(str(name), PROFILES)}")
    _check(schema, base, f"{path}: ")
    chosen = profile or base["profile"].lower()
    if chosen not in PROFILES:
        raise UnseenError(f"{path}: profile: unknown profile '{chosen}'. {suggest(chosen, PROFILES)}")
    if chosen not in overlays:
        raise UnseenError(f"{path}: profiles.{chosen}: missing. If it changes nothing, write `{chosen}: {{}}`.")
    checked = {
        name: _check(schema, _overlaid(base, overlay or {}) | {"profile": name}, f"{path}: profiles.{name}.")
        for name, overlay in overlays.items()
    }
    return checked[chosen]


def replace_settings(config: _Config, /, **changes: Any) -> _Config:
    """`dataclasses.replace`, with the checks and messages of params.yaml. A key may be dotted, as in "data.levels"."""
    settings = dataclasses.asdict(typing.cast(Any, config))
    for key, value in changes.items():
        *parents, last = key.split(".")
        section, held = settings, typing.cast(Any, config)
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                raise UnseenError(f"{key}: there is no section '{parent}'. {suggest(parent, section)}")
            section, held = section[parent], getattr(held, parent, None)
        is_section = dataclasses.is_dataclass(getattr(held, last, None)) and isinstance(value, dict)
        section[last] = _overlaid(section[last], value) if is_section else value
    return _check(type(config), settings, "", ONE_EXPERIMENT)


def check_value(name: str, kind: Any, value: Any) -> Any:
    """`value`, checked against an annotation, with the messages of params.yaml."""
    return _check(kind, value, f"{name}: ")


def missing_keys(document: dict[Any, Any]) -> list[tuple[Any, ...]]:
    """The path of each key that the schema requires and that the top of a params.yaml lacks."""
    try:
        _adapter(_schema()).validate_python({key: value for key, value in document.items() if key != "profiles"})
    except ValidationError as error:
        return [problem["loc"] for problem in error.errors() if problem["type"] == "missing"]
    return []


def _schema() -> Any:
    """By name, so that code which reads some params does not count as importing the code of them all."""
    return importlib.import_module("unseen.params").Params


def read_yaml(path: Path) -> dict[Any, Any]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UnseenError(f"{path} is larger than {_MAX_BYTES:,} bytes, the limit for params.")
        # YAML 1.2, as in DVC: `1e-4` is a number.
        document = YAML(typ="safe", pure=True).load(path.read_text(encoding="utf-8-sig"))
    except RecursionError:
        raise UnseenError(f"{path} is nested too deeply to be read.") from None
    except OSError as error:
        raise UnseenError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UnseenError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except YAMLError as error:
        raise UnseenError(f"{path} is not valid YAML: {str(error).split('To suppress')[0].strip()}") from None
    if not isinstance(document, dict):
        raise UnseenError(f"{path} should hold `key: value` settings. `unseen init` writes a fresh one.")
    return document


def _overlaid(base: dict[Any, Any], overlay: dict[Any, Any]) -> dict[Any, Any]:
    merged = base | overlay
    for key, value in overlay.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _overlaid(base[key], value)
    return merged


def _check(kind: type[_Config], settings: Any, prefix: str, context: Any = None) -> _Config:
    try:
        return _adapter(kind).validate_python(settings, context=context)
    except ValidationError as error:
        problems = error.errors()
    # A misspelt key is also a missing one, and a bad item also empties its list: name only the cause.
    problems = [p for p in problems if p["type"] in ("unexpected_keyword_argument", "invalid_key")] or [
        p for p in problems if not any(q["loc"][:-1] == p["loc"] for q in problems if q is not p)
    ]
    lines = [f"{prefix}{'.'.join(map(str, p['loc']))}{': ' * bool(p['loc'])}{_explain(kind, p)}" for p in problems[:10]]
    raise UnseenError("\n".join(lines))


def _explain(kind: type, problem: Any) -> str:
    found = reprlib.repr(problem["input"])
    match problem["type"]:
        case "unexpected_keyword_argument" | "invalid_key":
            *parents, key = problem["loc"]
            section: Any = kind
            for parent in parents:
                section = typing.get_type_hints(section)[parent]
                section = next(iter(typing.get_args(section)), section)  # Of a section that may be None.
            fields = [field.name for field in dataclasses.fields(section)]
            keys = fields + ["profiles"] * (not parents and "profile" in fields)
            return f"unknown key{'' if str(key).isascii() else f' {key!a}'}. {suggest(str(key), keys)}"
        case "missing":
            return "missing. `unseen upgrade` adds the keys that params.yaml lacks."
        case "tuple_type":
            return f"should be a list in square brackets, not {found}."
        case "too_short":
            least = problem["ctx"]["min_length"]
            return f"should list at least {least} value{'s' * (least > 1)}, not {found}."
        case "dataclass_type" | "dict_type":
            return f"should hold indented `key: value` settings, not {found}."
        case "value_error":
            message = str(problem["ctx"]["error"])
            return message if message.endswith((".", "?")) else f"{message}."
        case _:
            return f"{problem['msg'].removeprefix('Input ')}, not {found}."
