"""Atomic writes, checksums, and the versioned JSON that describes each stored format."""

import contextlib
import errno
import functools
import glob
import hashlib
import json
import os
import re
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from unseen.errors import UnseenError

_HOST = re.sub(r"\W", "-", socket.gethostname())
_DAY = 24 * 3600
_NO_ROOM = 1e6  # Bytes. A disk that a write has filled may still report a few free blocks.


class MissingError(UnseenError):
    """It takes a message, and the path that holds no result. If a stage writes there, it names that stage instead."""

    def __str__(self) -> str:
        message, path = self.args[0], self.args[1].absolute()
        root = next((folder for folder in path.parents if (folder / "dvc.yaml").is_file()), path)
        name = re.sub(r"^scratch/[^/]+/", "", path.relative_to(root).as_posix())  # It mirrors the workspace.
        if stage := _stage_that_writes(name, root):
            return f"{name} does not exist yet. Run `dvc repro {stage}`, which follows the settings of params.yaml."
        return message


def _stage_that_writes(wanted: str, root: Path) -> str:
    with contextlib.suppress(OSError, YAMLError, LookupError, TypeError, AttributeError):  # DVC explains a bad file.
        for name, stage in YAML(typ="safe").load(root / "dvc.yaml")["stages"].items():
            outs = (out if isinstance(out, str) else next(iter(out)) for out in stage.get("do", stage).get("outs", ()))
            if any(f"{wanted}/".startswith(f"{out}/") for out in outs):
                return name
    return ""


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{_writer()}.tmp")
    replaced = path.with_name(f".{path.name}.{_writer()}.old")
    try:
        _remove_abandoned(path)
        with _naming_a_full_disk(path.parent):
            yield scratch
        if scratch.is_dir() and path.is_dir():
            path.rename(replaced)  # A rename cannot overwrite a folder that has files.
        scratch.replace(path)
        remove(replaced)
    finally:
        remove(scratch)


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """As `atomic`, for a new or empty folder that a user named. One that exists stays, since a shell may be in it."""
    require_vacant(folder)
    if not folder.exists():
        with atomic(folder.resolve()) as scratch:
            yield scratch
        return
    scratch = folder / f".unseen.{_writer()}.tmp"
    try:
        with _naming_a_full_disk(folder):
            scratch.mkdir()
            yield scratch / "new"
        # The file that makes it a dataset or a workspace comes last.
        for each in sorted((scratch / "new").iterdir(), key=lambda path: path.name in ("manifest.json", "params.yaml")):
            each.rename(folder / each.name)
    finally:
        remove(scratch)


@contextlib.contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    """NumPy reports one as a short write, and safetensors and PyTorch as errors of their own."""
    try:
        yield
    except UnseenError:
        raise
    except Exception as error:
        refused = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "requested and" in str(error)
        if refused or shutil.disk_usage(folder).free < _NO_ROOM:
            raise UnseenError(
                f"cannot write in {folder}: its disk is full, or your quota is. Make room, and run this again."
            ) from error
        raise


def is_vacant(folder: Path) -> bool:
    _remove_abandoned(folder / "unseen")
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def require_vacant(folder: Path) -> None:
    if not is_vacant(folder):
        raise UnseenError(f"{folder} exists and is not an empty folder. It was left as it is: choose another.")


def require_writable(folder: Path) -> None:
    """Make the folder and try it, before the work whose result it is to hold."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UnseenError(f"cannot write in {folder}: {error.strerror}. Choose another folder.") from None


def _writer() -> str:
    """This process, among those of all machines that share a disk."""
    return f"{os.getpid()}@{_HOST}"


def _remove_abandoned(path: Path) -> None:
    """Clear what killed writers of `path` left behind. One that died between its two renames gives the old one back."""
    for left in path.parent.glob(f".{glob.escape(path.name)}.*"):
        if not (found := re.fullmatch(r"(\d+)(?:@([\w-]*))?\.(tmp|old)", left.name[len(path.name) + 2 :])):
            continue
        with contextlib.suppress(FileNotFoundError):  # Its writer has just finished.
            if found[2] in (None, _HOST):
                abandoned = int(found[1]) == os.getpid() or not psutil.pid_exists(int(found[1]))
            else:  # A process id says nothing on another machine.
                abandoned = time.time() - left.stat().st_ctime > _DAY
            if abandoned:
                if found[3] == "old" and not path.exists():
                    left.rename(path)
                remove(left)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    """Its SHA-256. A large file, such as a model's weights, is read again only when it has changed."""
    found = path.stat()
    if found.st_size < 10e6:
        return _checksum.__wrapped__(path)
    return _checksum(path.resolve(), found.st_ino, found.st_size, found.st_ctime_ns)


@functools.cache
def _checksum(path: Path, *state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(path: Path) -> list[Path]:
    """The file itself, or all below a folder but hidden ones and Python's caches."""
    below = (each for each in sorted(path.rglob("*")) if each.is_file())
    shown = [each for each in below if not re.search(r"(^|/)(\.|__pycache__)", each.relative_to(path).as_posix())]
    return [path] if path.is_file() else shown


def content_key(path: Path) -> str:
    """Of a file, or of the names and contents of a folder's files."""
    if not path.exists():
        raise MissingError(f"{path} is missing. Run the stages before this one.", path)
    listed = [(each.relative_to(path).as_posix(), checksum(each)) for each in files_in(path)]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:16]


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, sort_keys=True) + "\n")


def read_manifest(path: Path, kind: str, version: int, /, **types: Any) -> dict[str, Any]:
    """The JSON at `path`, if it describes a `kind` in a format up to `version`, with fields of these `types`."""
    try:
        manifest = json.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        raise MissingError(f"{path.parent} is not a {kind}: it has no {path.name}.", path) from None
    except (ValueError, RecursionError) as error:
        raise UnseenError(f"{path} is damaged: {error}.") from None
    if not isinstance(manifest, dict) or manifest.get("format") != f"unseen-{kind}":
        raise UnseenError(f"{path} does not describe a {kind}.")
    if manifest.get("version") not in range(1, version + 1):
        raise UnseenError(
            f"{path} has format version {manifest.get('version')!r}, and this release reads up to version {version}. "
            "Upgrade unseen."
        )
    for name, expected in types.items():
        try:
            _adapter(expected).validate_python(manifest.get(name), strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, (name, *first["loc"])))
            cause = f"{where}: {first['msg']}" if name in manifest else f"it lacks {name}"
            raise UnseenError(f"{path} is damaged: {cause}.") from None
    return manifest


_adapter = functools.cache(TypeAdapter)


def has_key(path: Path, kind: str, version: int, key: str) -> bool:
    """Whether `path` holds a whole result that was made from the settings, inputs and code behind `key`."""
    try:
        return read_manifest(path, kind, version).get("key") == key
    except UnseenError:
        return False
