"""Which tables hold a hand-designed agent's results.

Each agent's stage writes a table of its own. Until it has run, the core's tables stand in if they have rows of
`unseen`, as they do when `also_trained` asks for it, and as those of earlier releases do.
"""

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from unseen.notebook import Study

_IN_THE_CORE = {"route_follower": ["minihack", "minihack_lookup"], "retriever": ["procgen"], "twc_unseen": ["twc"]}


def tables_for(study: "Study", name: str) -> list[str]:
    core = _IN_THE_CORE[name]
    stand_in = not study.has_table(name) and all(study.has_table(each, ("agent", "unseen")) for each in core)
    return core if stand_in else [name]


def load_results(study: "Study", name: str) -> pd.DataFrame:
    """The rows of the test tasks, with those of any other agents."""
    rows = pd.concat(map(study.load_table, tables_for(study, name)), ignore_index=True)
    return rows[rows["role"].isna() | (rows["role"] == "test")] if "role" in rows else rows
