"""`unseen report`."""

from pathlib import Path

from unseen.cli.stage import stage
from unseen.errors import UnseenError
from unseen.pipeline.graph import Graph
from unseen.pipeline.notebooks import calls, executed_path, read_notebook
from unseen.pipeline.workspace import Workspace
from unseen.report.site import build_site


def report(redraw: bool = False) -> None:
    """A notebook that has tables but no executed copy, as after an upgrade, is first run from those tables."""
    workspace = Workspace.open_current()
    for source in Graph(workspace.root).notebooks.values():
        if (redraw or not executed_path(workspace, source).exists()) and _has_tables(workspace, source):
            print(f"Running {source.relative_to(workspace.root)} from the stored tables.", flush=True)
            try:
                stage(source, from_tables=True)
            except UnseenError:
                if redraw:
                    raise
                print("They lack what it needs, so the report shows it as not run. `dvc repro` runs it.", flush=True)
    print(f"The report is {build_site(workspace)}")


def _has_tables(workspace: Workspace, source: Path) -> bool:
    """Those that it would otherwise compute. A notebook that computes nothing takes whichever there are."""
    notebook = read_notebook(source)
    if not (guards := [tables for tables, _ in calls(notebook, "needs_run")]):
        return any(workspace.reports.glob("tables/*.csv")) and any(calls(notebook, "load_table"))
    return all(tables and all(workspace.table(name).exists() for name in tables) for tables in guards)
