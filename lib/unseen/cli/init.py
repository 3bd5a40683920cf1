"""`unseen init`: a workspace of its own, outside the checkout."""

import json
import shlex
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from unseen.config.custom import FOLDER
from unseen.config.loading import PROFILES, load_params
from unseen.errors import UnseenError
from unseen.files import atomic, checksum, filling, write_json, write_text
from unseen.params import Params
from unseen.pipeline.parameters import filled, values_for
from unseen.pipeline.workspace import MANIFEST, VERSION
from unseen.provenance import TEMPLATE

_IGNORED = (
    "/artifacts/",
    "/scratch/",
    "/.cache/",
    "/reports/site/",
    "/dvc_plots/",
    ".ipynb_checkpoints/",
    ".*.tmp",
    ".*.old",
)


def init(folder: Path, profile: str) -> None:
    with filling(folder) as scratch:
        _fill(scratch, profile)
    print(f"Made a workspace with the {profile} profile. Next: cd {shlex.quote(str(folder))} && dvc repro")


def _fill(folder: Path, profile: str) -> None:
    for name in (".dvc/config", "data/.gitignore"):
        write_text(folder / name, (TEMPLATE / name).read_text(encoding="utf-8"))
    write_text(folder / ".dvc/.gitignore", "/config.local\n/tmp\n/cache\n")
    install(folder, our_files(load_params(TEMPLATE / "params.yaml", profile)))
    if shutil.which("git"):
        if (git := subprocess.run(["git", "init", "--quiet"], cwd=folder, capture_output=True, text=True)).returncode:
            raise UnseenError(f"git init failed: {' '.join(git.stderr.split())}")
    else:
        (folder / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
    round_trip_yaml().dump(params_for(profile), folder / "params.yaml")


def round_trip_yaml() -> YAML:
    """It keeps a document's comments."""
    yaml = YAML()
    yaml.width = 200
    return yaml


def our_files(params: Params) -> dict[str, str]:
    """What a release owns in a workspace. Each `parameters` cell shows the workspace's own values."""
    sources = {"dvc.yaml": TEMPLATE / "dvc.yaml", ".dvcignore": next(TEMPLATE.glob("*dvcignore"))}
    files = {name: path.read_text(encoding="utf-8") for name, path in sources.items()}
    for path in _listed("notebooks"):
        notebook = json.loads(path.read_bytes())
        for cell in notebook["cells"]:
            if "parameters" in cell["metadata"].get("tags", []):
                source = "".join(cell["source"])
                cell["source"] = filled(source, values_for(source, params)).splitlines(keepends=True)
        files[path.relative_to(TEMPLATE).as_posix()] = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    return files


def install(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        write_text(root / name, text)
    for path in _listed(FOLDER):  # The examples, which are the user's once they are there.
        if not (example := root / path.relative_to(TEMPLATE)).exists():
            write_text(example, path.read_text(encoding="utf-8"))
    ignored = (root / ".gitignore").read_bytes().splitlines() if (root / ".gitignore").exists() else []
    with atomic(root / ".gitignore") as scratch:
        scratch.write_bytes(
            b"\n".join([*ignored, *(line for line in map(str.encode, _IGNORED) if line not in ignored), b""])
        )
    checksums = {name: checksum(root / name) for name in files}
    write_json(root / MANIFEST, {"format": "unseen-workspace", "version": VERSION, "files": checksums})


def _listed(folder: str) -> list[Path]:
    paths = (path for path in sorted((TEMPLATE / folder).rglob("*")) if path.is_file())
    return [
        path for path in paths if not any(part.startswith((".", "__")) for part in path.relative_to(TEMPLATE).parts)
    ]


def params_for(profile: str) -> Any:
    """The template, with `profile`'s values at the top, where an edit is not overridden."""
    document = round_trip_yaml().load(TEMPLATE / "params.yaml")
    settings = {name: asdict(load_params(TEMPLATE / "params.yaml", name)) for name in PROFILES}
    _assign(document, _changes(settings["laptop"], settings[profile]))
    for name in PROFILES:
        document["profiles"][name] = _changes(settings[profile], settings[name] | {"profile": profile})
    return document


def _assign(document: Any, settings: dict[str, Any]) -> None:
    """In place, which keeps the comments."""
    for key, value in settings.items():
        if isinstance(value, dict):
            _assign(document[key], value)
        elif isinstance(value, tuple):
            document.setdefault(key, [])[:] = [list(each) if isinstance(each, tuple) else each for each in value]
        else:
            document[key] = value


def _changes(base: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _changes(base[key], value) if isinstance(value, dict) else value
        for key, value in other.items()
        if value != base[key]
    }
