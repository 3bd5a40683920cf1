"""A run, and its key, which says whether a stored result is current."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from unseen.config.custom import digest
from unseen.errors import UnseenError
from unseen.files import content_key, remove
from unseen.fingerprints import Code, code_of, fingerprint
from unseen.pipeline.jobs import Job, Needs, at_precision


@dataclass(frozen=True)
class Run:
    """A frozen spec, and the function of it that stores a result. A subclass adds the fields that decide the result."""

    precision: str = field(default="float32", kw_only=True)
    needs: ClassVar[Needs] = "cpu"

    def write(self, out: Path, key: str) -> None:
        """Do the work, and store the result with its key."""
        raise NotImplementedError

    def is_stored(self, out: Path, key: str) -> bool:
        raise NotImplementedError

    @property
    def key(self) -> str:
        return run_key(self)

    @property
    def cost(self) -> float:
        """Relative to other runs, to order them and to estimate the time left."""
        return 1.0

    def job(self, out: Path) -> Job:
        key = self.key
        return Job(functools.partial(_perform, self, out, key), self.is_stored(out, key), self.cost, self.needs)


def _perform(run: Run, out: Path, key: str) -> None:
    """A worker reads code and inputs later than the process that made the key, so it makes the key again."""
    _require_key(run, key)
    with at_precision(run.precision):
        run.write(out, key)
    try:
        _require_key(run, key)
    except UnseenError:
        remove(out)
        raise


def _require_key(run: Run, key: str) -> None:
    if run.key != key:
        raise UnseenError(
            "the code or the input of a run changed after its work was planned. "
            "Restart the kernel, or run the command again."
        )


def run_key(*specs: Any) -> str:
    """Of frozen specs, of the payload of each input that they name, and of the code of each class and function in them.

    A path counts by its content, and an object with a `payload` by that. A field with `compare=False` does not count.
    """
    return fingerprint(*described(specs))


def described(spec: Any) -> tuple[Any, Code]:
    """What `run_key` covers: the spec as JSON, and its code."""
    modules: set[str] = set()

    def content(value: Any) -> Any:
        if isinstance(value, str):
            return [value, held] if (held := digest(value)) else value
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, Path):
            return content_key(value)
        if isinstance(value, Mapping):
            return {str(name): content(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(content, value))
        if isinstance(value, range):
            return [value.start, value.stop, value.step]
        if isinstance(value, functools.partial):
            return content([value.func, value.args, value.keywords])
        named = value if hasattr(value, "__qualname__") else type(value)
        modules.add(named.__module__)
        if named is value:
            return named.__qualname__
        if hasattr(named, "payload"):
            return [named.__qualname__, content(value.payload)]
        fields = (each.name for each in dataclasses.fields(value) if each.compare)
        return [named.__qualname__, {name: content(getattr(value, name)) for name in fields}]

    return content(spec), code_of(*modules)
