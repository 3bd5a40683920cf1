"""`unseen plan`: check params.yaml, and note what each notebook depends on."""

from unseen.config import custom
from unseen.config.workspace import Workspace
from unseen.files import atomic, write_json
from unseen.in_context.headline import check_headline
from unseen.in_context.minihack.layout import check_minihack
from unseen.in_context.procgen.experiment import check_procgen
from unseen.pipeline.notebooks import plans
from unseen.text.custom import check_custom


def plan() -> None:
    """Stages depend on these files instead of on notebooks and params, so prose and comments rerun nothing."""
    workspace = Workspace.open()
    workspace.require_current()
    check_headline(workspace.params.headline)
    check_minihack(workspace.params.minihack)
    check_procgen(workspace.params.procgen)
    check_custom(workspace.params.twc)
    planned = plans(workspace)
    with atomic(workspace.artifacts / "plan") as scratch:
        for name, content in planned.items():
            write_json((scratch / name).with_suffix(".json"), content)
    print(f"params.yaml is valid. Profile: {workspace.params.profile}.")
    for name in sorted({name for each in planned.values() for name in each.get("files", ())}):
        if not custom.locate(name).resolve().is_relative_to((workspace.root / custom.FOLDER).resolve()):
            print(f"Note: DVC will not see a change to {name}. Keep it in {custom.FOLDER}/.")
