"""What the study's experiments share: one way to list, replace and check a setting."""

import dataclasses
import operator
import typing
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from unseen.config.loading import check_value, replace_settings
from unseen.errors import UnseenError, suggest
from unseen.pipeline.keys import run_key
from unseen.pipeline.workspace import Workspace


@dataclass(frozen=True)
class BaseExperiment:
    """A subclass adds its fields, `phases` and `rows`, and so follows the protocol `runs.Experiment`.

    Each field is a setting, which its annotation checks. A field in `sections` is a section of params.yaml instead,
    and each of its keys is a setting.
    """

    workspace: Workspace = field(compare=False, repr=False)
    changes: dict[str, Any] = field(default_factory=dict, compare=False, kw_only=True)  # Of the sections' settings.

    sections: ClassVar[dict[str, str]] = {}  # A field, and the prefix of its keys' names.
    fixed: ClassVar[tuple[str, ...]] = ()  # Fields and names that are no settings.
    columns: ClassVar[tuple[str, ...]] = ()  # Of `rows`, if a table keeps them all, so that a sweep may reuse its rows.

    def setting_paths(self) -> dict[str, str]:
        """Each setting's name, and the dotted path of its value."""
        own = (each.name for each in dataclasses.fields(self) if each.name not in self.sections)
        paths = {name: name for name in own}
        for section, prefix in self.sections.items():
            keys = (each.name for each in dataclasses.fields(getattr(self, section)))
            paths |= {prefix + key: f"{section}.{key}" for key in keys}
        return {name: path for name, path in paths.items() if name not in ("workspace", "changes", *self.fixed)}

    def settings(self) -> dict[str, Any]:
        """Every name that `replace` takes, with its present value."""
        return {name: operator.attrgetter(path)(self) for name, path in self.setting_paths().items()}

    def replace(self, **settings: Any) -> Self:
        """A checked copy with other settings."""
        paths, changes = self.setting_paths(), dict(self.changes)
        fields: dict[str, Any] = {}
        sections: dict[str, dict[str, Any]] = {}
        for name, value in settings.items():
            if name not in paths:
                raise UnseenError(f"unknown setting '{name}'. {suggest(name, paths)}")
            holder, _, key = paths[name].partition(".")
            if key:
                sections.setdefault(holder, {})[key] = changes[name] = value
            else:
                fields[holder] = check_value(
                    name, typing.get_type_hints(type(self), include_extras=True)[holder], value
                )
        fields |= {name: replace_settings(getattr(self, name), **keys) for name, keys in sections.items()}
        changed = dataclasses.replace(self, **fields, changes=changes)
        changed.check()
        return changed

    def check(self) -> None:
        """Raise if the settings do not agree with each other."""

    @property
    def key(self) -> str:
        """Of all that decides its rows. It is known before any of the work is done."""
        return run_key(self)
