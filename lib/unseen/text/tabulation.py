"""Writing the text experiments' result tables."""

from typing import Any

import pandas as pd

from unseen.analysis.tables import VERSION, read_table, write_csv, write_table
from unseen.config.workspace import Workspace


def write_result(workspace: Workspace, name: str, rows: list[dict[str, Any]], games: str) -> pd.DataFrame:
    """Each row says whose games it is from. Text that a spreadsheet would run as a formula gets an apostrophe."""
    table = pd.DataFrame(rows).assign(games=games)
    write_table(workspace.table(name), table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True), workspace.params.profile)
    return table


def join_degeneration(workspace: Workspace) -> None:
    """degeneration.csv has the measures of whichever parts have run. Each keeps the profile that it ran with."""
    paths = [workspace.table(f"{part}_degeneration") for part in ("twc", "jericho")]
    joined = pd.concat([read_table(path) for path in paths if path.exists()])
    game = joined["game"].fillna("twc") if "game" in joined else "twc"
    write_csv(workspace.table("degeneration"), joined.assign(game=game, format_version=VERSION).convert_dtypes())
