"""Writing this part's result tables."""

from typing import Any

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.tables import write_table
from unseen.text.twc.layout import table_path


def write_result(workspace: Workspace, name: str, rows: list[dict[str, Any]], games: str) -> pd.DataFrame:
    """Each row says whose games it is from. Text that a spreadsheet would run as a formula gets an apostrophe."""
    table = pd.DataFrame(rows).assign(games=games)
    write_table(
        table_path(workspace, name), table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True), workspace.params.profile
    )
    return table
