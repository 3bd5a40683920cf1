"""`unseen init` and `unseen upgrade`: a workspace of its own, outside the checkout."""

import itertools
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
from unseen.files import atomic, checksum, filling, read_manifest, write_json, write_text
from unseen.params import Params
from unseen.pipeline.parameters import filled, values_for
from unseen.pipeline.workspace import MANIFEST, VERSION, Workspace
from unseen.provenance import PACKAGE, TEMPLATE

_IGNORED = (
    "/artifacts/",
    "/scratch/",
    "/.cache/",
    "/reports/site/",
    "/dvc_plots/",
    "/lib/unseen",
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
    _install(folder, _our_files(load_params(TEMPLATE / "params.yaml", profile)))
    if shutil.which("git"):
        if (git := subprocess.run(["git", "init", "--quiet"], cwd=folder, capture_output=True, text=True)).returncode:
            raise UnseenError(f"git init failed: {' '.join(git.stderr.split())}")
    else:
        (folder / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
    yaml = YAML()
    yaml.width = 200
    yaml.dump(_params_for(profile), folder / "params.yaml")


def upgrade() -> None:
    """Replace our notebooks and dvc.yaml, keeping a copy of any that was edited. Nothing else is overwritten."""
    workspace = Workspace.open()
    root = workspace.root
    if root.resolve() == TEMPLATE.resolve() or (
        not (root / "lib/unseen").is_symlink() and (root / "lib/unseen").is_dir()
    ):
        raise UnseenError(f"{root} is a checkout of unseen, which `git pull` upgrades.")
    files, installed = _our_files(workspace.params), _installed(root)
    changed = [name for name, text in files.items() if not _holds(root / name, text)]
    edited = [name for name in changed if (root / name).exists() and checksum(root / name) != installed.get(name)]
    numbered = (root / f"before-upgrade{f'-{number}' * (number > 1)}" for number in itertools.count(1))
    copies = next(folder for folder in numbered if not folder.exists())
    for name in edited:
        with atomic(copies / name) as scratch:
            shutil.copyfile(root / name, scratch)
        print(f"{name} had changes of yours. It is kept as {copies.name}/{name}.")
    _install(root, files)
    print(
        f"Replaced {len(changed)} of our {len(files)} files. Params, {FOLDER}/ and results are as they were. "
        "`unseen report` shows those results, and `dvc repro` computes the stale ones again."
    )


def _our_files(params: Params) -> dict[str, str]:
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


def _install(root: Path, files: dict[str, str]) -> None:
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
    # dvc.yaml depends on the library, so that new code reruns the stages that use it.
    (link := root / "lib/unseen").parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(PACKAGE.resolve(), target_is_directory=True)
    checksums = {name: checksum(root / name) for name in files}
    write_json(root / MANIFEST, {"format": "unseen-workspace", "version": VERSION, "files": checksums})


def _installed(root: Path) -> dict[str, str]:
    """The checksum of each of our files as it was put there. Version 1 recorded none, so we carry them."""
    if (root / MANIFEST).exists():
        return read_manifest(root / MANIFEST, "workspace", VERSION, files=dict[str, str] | None).get("files") or {}
    lines = Path(__file__).with_name("version-1.sha256").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def _listed(folder: str) -> list[Path]:
    paths = (path for path in sorted((TEMPLATE / folder).rglob("*")) if path.is_file())
    return [
        path for path in paths if not any(part.startswith((".", "__")) for part in path.relative_to(TEMPLATE).parts)
    ]


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _params_for(profile: str) -> Any:
    """The template, with `profile`'s values at the top, where an edit is not overridden."""
    document = YAML().load(TEMPLATE / "params.yaml")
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
