"""`unseen plan`: check params.yaml, and note what each notebook depends on."""

from collections.abc import Iterable

from unseen.config import custom
from unseen.envs.jericho.stories import check_games
from unseen.files import atomic, files_in, write_json
from unseen.fingerprints import fingerprint
from unseen.in_context.headline import check_headline
from unseen.in_context.minihack.layout import check_minihack
from unseen.in_context.procgen.experiment import check_procgen
from unseen.pipeline.notebooks import plans
from unseen.pipeline.workspace import Workspace
from unseen.text.twc.settings import check_custom


def plan() -> None:
    """Stages depend on these files instead of on notebooks and params, so prose and comments rerun nothing."""
    workspace = Workspace.open()
    workspace.require_current()
    check_headline(workspace.params.headline)
    check_minihack(workspace.params.minihack)
    check_procgen(workspace.params.procgen)
    check_custom(workspace.params.twc)
    check_games(workspace.params.jericho.games, workspace.root)
    planned = plans(workspace)
    with atomic(workspace.artifacts / "plan") as scratch:
        for name, content in planned.items():
            write_json((scratch / name).with_suffix(".json"), content)
    _watch(workspace, {name for each in planned.values() for name in each.get("files", ())})
    if Workspace.open() != workspace:  # DVC will record the params.yaml that is there now.
        return plan()
    return print(f"params.yaml is valid. Profile: {workspace.params.profile}.")


def _watch(workspace: Workspace, settings: Iterable[str]) -> None:
    """A folder of links to each file that params name. It is an output, so DVC plans again when one changes."""
    root = workspace.root.resolve()
    files = {file.resolve() for name in settings for path in custom.paths_of(name) for file in files_in(path)}
    with atomic(workspace.root / ".cache" / "watched") as scratch:
        # DVC stops at a broken link, before this code can run. Its message shows the path, so that holds the advice.
        (folder := scratch / "if this file has moved, run `unseen plan`").mkdir(parents=True)
        for file in files:
            if not file.is_relative_to((root / custom.FOLDER).resolve()):  # That is a dependency already.
                # dvc.lock holds the links' names, so they must be the same wherever the workspace is.
                place = file.relative_to(root) if file.is_relative_to(root) else file
                (folder / f"{fingerprint(str(place))}-{file.name}").symlink_to(file)
