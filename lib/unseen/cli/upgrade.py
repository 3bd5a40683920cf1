"""`unseen upgrade`: a workspace of an earlier release becomes one of this release."""

import io
import itertools
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import CommentedMap

from unseen.cli.init import install, our_files, params_for, round_trip_yaml
from unseen.config.custom import FOLDER
from unseen.config.loading import PROFILES, load_params, missing_keys, read_yaml
from unseen.errors import UnseenError
from unseen.files import atomic, checksum, read_manifest, write_text
from unseen.pipeline.workspace import MANIFEST, VERSION, require_root
from unseen.provenance import TEMPLATE


def upgrade() -> None:
    """Complete params.yaml, and replace our notebooks and dvc.yaml. A file with a user's edits is copied first."""
    root = require_root()
    library = root / "lib/unseen"
    if root.resolve() == TEMPLATE.resolve() or (library.is_dir() and not library.is_symlink()):
        raise UnseenError(f"{root} is a checkout of unseen, which `git pull` upgrades.")
    installed = _installed(root)
    numbered = (root / f"before-upgrade{f'-{number}' * (number > 1)}" for number in itertools.count(1))
    copies = next(folder for folder in numbered if not folder.exists())

    def keep_copy(name: str, why: str) -> None:
        with atomic(copies / name) as scratch:
            shutil.copyfile(root / name, scratch)
        print(f"{name} {why}. It is kept as {copies.name}/{name}.")

    missing = missing_keys(read_yaml(params := root / "params.yaml"))
    yaml, text = round_trip_yaml(), io.StringIO()
    document = yaml.load(params.read_text(encoding="utf-8-sig"))
    if reasons := [*_add_keys(document, missing), *_rename_agents(document)]:
        keep_copy("params.yaml", ", and ".join(reasons))
        yaml.dump(document, text)
        write_text(params, text.getvalue())
    files = our_files(load_params(root / "params.yaml"))
    changed = [name for name, text in files.items() if not _holds(root / name, text)]
    ours_before = (path.relative_to(root).as_posix() for path in sorted(root.glob("notebooks/**/*.ipynb")))
    dropped = [name for name in ours_before if name in installed and name not in files]
    for name in (*changed, *dropped):
        if (root / name).exists() and checksum(root / name) != installed.get(name):
            keep_copy(name, "had changes of yours")
    for name in dropped:
        (root / name).unlink()
    install(root, files)
    print(
        f"Replaced {len(changed)} of our {len(files)} files, and removed {len(dropped)} that this release lacks. "
        f"Your settings, {FOLDER}/ and results are as they were. "
        "`unseen report` shows those results, and `dvc repro` computes the stale ones again."
    )


def _installed(root: Path) -> dict[str, str]:
    """The checksum of each of our files as it was put there. Version 1 recorded none, so we carry them."""
    if (root / MANIFEST).exists():
        return read_manifest(root / MANIFEST, "workspace", VERSION, files=dict[str, str] | None).get("files") or {}
    lines = Path(__file__).with_name("version-1.sha256").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _rename_agents(document: CommentedMap) -> list[str]:
    """Earlier releases let a user's agent have one of these two names of ours."""
    reasons = []
    for settings in (document, *(document.get("profiles") or {}).values()):
        match settings:
            case {"headline": {"agents": dict(agents)}}:
                for name in {"transformer", "homing"}.intersection(agents):
                    agents[f"{name}-custom"] = agents.pop(name)
                    reasons.append(f"had an agent with our name {name}, which is now {name}-custom")
    return sorted(reasons)


def _add_keys(document: CommentedMap, missing: list[tuple[str, ...]]) -> list[str]:
    """Each gets the value that a new workspace has in each profile."""
    if not missing:
        return []
    overlays = document.get("profiles") or {}
    # The settings at the top are those of the profile that changes none of them.
    candidates = [each for each in (str(document.get("profile")).lower(), *PROFILES) if each in PROFILES]
    fresh = params_for(next((each for each in candidates if not overlays.get(each, True)), candidates[0]))
    added = [keys for keys in missing if _copy_key(fresh, document, keys)]
    for keys, profile in itertools.product(added, list(overlays)):
        _copy_key(fresh, document, ("profiles", profile, *keys))
    return [f"lacked {', '.join(map('.'.join, added))}"] if added else []


def _copy_key(source: Any, target: Any, keys: tuple[str, ...]) -> bool:
    """Copy a nested key with its comment, if `source` has it. Whatever `target` already holds there stays."""
    held = source
    for key in keys:
        if not isinstance(held, dict) or key not in held:
            return False
        held = held[key]
    for key in keys[:-1]:
        if not target.get(key):
            target[key] = CommentedMap()
        source, target = source[key], target[key]
    if (key := keys[-1]) not in target:
        target[key] = held
        comment = source.ca.items.get(key, [None] * 3)[2] if isinstance(source, CommentedMap) else None
        if comment and comment.value.startswith("#") and not target.fa.flow_style():
            target.yaml_add_eol_comment(comment.value.partition("\n")[0], key, comment.column)
    elif isinstance(held, dict):
        for inner in held:
            _copy_key(source, target, (key, inner))
    return True
