"""`unseen init`: a workspace of its own, outside the checkout."""

import shlex
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from unseen.config.custom import FOLDER
from unseen.config.loading import load_params
from unseen.config.schema import PROFILES
from unseen.errors import UnseenError
from unseen.provenance import PACKAGE, TEMPLATE

_IGNORED = (
    "/artifacts/",
    "/.cache/",
    "/reports/site/",
    "/dvc_plots/",
    "/lib/unseen",
    ".ipynb_checkpoints/",
    ".*.tmp",
    ".*.old",
)


def init(folder: Path, profile: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UnseenError(f"{folder} exists and is not an empty folder. It was left as it is: choose another.")
    params = _params_for(profile)
    for name in ("dvc.yaml", ".dvcignore", ".dvc/config", "data/.gitignore"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / name, folder / name)
    for name in ("notebooks", FOLDER):
        shutil.copytree(TEMPLATE / name, folder / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    (folder / ".gitignore").write_text("\n".join(_IGNORED) + "\n")
    (folder / ".dvc" / ".gitignore").write_text("/config.local\n/tmp\n/cache\n")
    # dvc.yaml depends on the library, so that new code reruns the stages that use it.
    (folder / "lib").mkdir()
    (folder / "lib" / "unseen").symlink_to(PACKAGE.resolve(), target_is_directory=True)
    if shutil.which("git"):
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    else:
        (folder / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
    yaml = YAML()
    yaml.width = 200
    yaml.dump(params, folder / "params.yaml")  # Last: it is what makes the folder a workspace.
    print(f"Made a workspace with the {profile} profile. Next: cd {shlex.quote(str(folder))} && dvc repro")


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
