"""The decorator of a settings class, and the checked types of its fields."""

import re
from typing import Annotated, Literal, TypeVar, cast, dataclass_transform

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic.dataclasses import dataclass

from unseen.config.seeds import LEVELS_PER_SEED, SPLIT_SIZE

ONE_EXPERIMENT = {"alone": True}  # The context of settings for one notebook or sweep, which need not suit other stages.
_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: _Class) -> _Class:
    """A frozen dataclass that checks its values, and refuses an unknown key."""
    return cast(_Class, dataclass(cls, frozen=True, kw_only=True, config=ConfigDict(extra="forbid")))


def _whole(value: object) -> object:
    """`1e4` is a float in YAML, and a fair way to write a count."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _distinct(values: tuple) -> tuple:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


def require_rising(values: tuple) -> tuple:
    if list(values) != sorted(set(values)):
        raise ValueError("should list its values once each, from the smallest up")
    return values


def _plain(name: str) -> str:
    """It becomes a folder's name and a table's cell."""
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name):
        raise ValueError(f"'{name}' should be a short name of letters, digits and hyphens")
    return name


def _distinct_names(value: object) -> object:
    """Before they are put in lower case, when one would silently replace the other."""
    seen: dict[object, object] = {}
    for name in value if isinstance(value, dict) else ():
        if name is None or isinstance(name, bool):
            raise ValueError("a name such as null or true needs quotation marks, or YAML does not read it as text")
        if seen.setdefault(_lower(name), name) != name:
            raise ValueError(f"'{seen[_lower(name)]}' and '{name}' differ only in case. Rename one.")
    return value


ANY_CASE, DISTINCT, RISING = BeforeValidator(_lower), AfterValidator(_distinct), AfterValidator(require_rising)

Flag = Annotated[bool, Field(strict=True)]
Natural = Annotated[int, Field(strict=True, ge=0), BeforeValidator(_whole)]
Count = Annotated[int, Field(strict=True, ge=1), BeforeValidator(_whole)]
Amount = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Rate = Annotated[Amount, Field(gt=0)]
Probability = Annotated[float, Field(strict=True, ge=0, le=1)]
Dropout = Annotated[float, Field(strict=True, ge=0, lt=1)]
Counts = Annotated[tuple[Count, ...], Field(min_length=2), RISING]
Probabilities = Annotated[tuple[Probability, ...], Field(min_length=2), RISING]
Seed = Annotated[int, Field(strict=True, ge=0, lt=SPLIT_SIZE // LEVELS_PER_SEED)]
Seeds = Annotated[tuple[Seed, ...], Field(min_length=1), DISTINCT]
Split = Annotated[Literal["validation", "test"], ANY_CASE]
Levels = Annotated[Count, Field(le=LEVELS_PER_SEED)]
Tasks = Annotated[tuple[str, ...], Field(min_length=1), DISTINCT]
MAY_BE_PATH = object()  # A stage depends on the file or folder that such a value names.
Source = Annotated[str, Field(min_length=1), MAY_BE_PATH]
OptionalSource = Annotated[str, MAY_BE_PATH]
Word = Annotated[str, Field(min_length=1)]
Name = Annotated[str, ANY_CASE, AfterValidator(_plain)]
Names = Annotated[tuple[Name, ...], DISTINCT]
Sources = Annotated[dict[Name, Source], BeforeValidator(_distinct_names)]
