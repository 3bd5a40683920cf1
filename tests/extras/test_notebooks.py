"""The notebooks of the in-context extras draw from their own tables, and until then from the core's."""

import pandas as pd
import pytest

from unseen.analysis.tables import read_table


def committed(root, name):
    return read_table(root / f"reports/tables/{name}.csv")


def said(namespace):
    return " ".join(each["text/plain"] for each in namespace["_displayed"])


@pytest.fixture
def made_up(root):
    """A table of the retriever in which each agent always has one score."""
    rows = committed(root, "procgen").query("role == 'test' and agent == 'nearest'")
    scores = {"unseen": 0.75, "retrieval": 0.5, "nearest": 0.1}
    return pd.concat(rows.assign(agent=agent, normalized_return=value) for agent, value in scores.items())


@pytest.mark.slow
@pytest.mark.parametrize("home", ["retriever", "procgen"])
def test_the_retrievers_gains_come_from_its_own_table_or_else_the_cores(run_notebook, made_up, home):
    answer = said(run_notebook("extras/02_retriever", {"retriever": None, home: made_up}))
    assert "by motion adds 0.40" in answer
    assert "to trust adds 0.25" in answer


@pytest.mark.slow
def test_a_retriever_that_could_not_run_is_reported_so_and_is_not_ranked(run_notebook, made_up):
    tables = {"retriever": made_up.assign(normalized_return=None, not_run="Procgen needs Linux.")}
    assert "**Not run.** Procgen needs Linux." in said(run_notebook("extras/02_retriever", tables))
    results = run_notebook("extras/05_results", tables)
    assert results["summary"].loc["retriever", "difference"] == "not run"
    assert list(results["gains"]) == ["route follower", "tidier", "explorer"]
