"""`unseen plan`: check params.yaml, and note what each notebook depends on."""

from unseen.envs.jericho.stories import check_games
from unseen.in_context.minihack.headline import check_headline
from unseen.in_context.minihack.study import check_minihack, check_scaling
from unseen.in_context.procgen.study import check_procgen
from unseen.pipeline.plans import write_plans
from unseen.pipeline.workspace import Workspace
from unseen.text.twc.settings import check_custom


def plan() -> None:
    """Stages depend on these files instead of on notebooks and params, so prose and comments rerun nothing."""
    workspace = Workspace.open_current()
    check_headline(workspace.params.headline)
    check_minihack(workspace.params.minihack)
    check_scaling(workspace.params.minihack, workspace.params.scaling)
    check_procgen(workspace.params.procgen)
    check_custom(workspace.params.twc)
    check_games(workspace.params.jericho.games, workspace.root)
    write_plans(workspace)
    print(f"params.yaml is valid. Profile: {workspace.params.profile}.")
