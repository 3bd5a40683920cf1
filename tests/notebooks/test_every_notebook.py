"""What holds for all notebooks, as a fresh clone has them."""

import ast
from pathlib import Path

import pandas as pd
import pytest

from unseen.analysis.claims import gather
from unseen.config.loading import load_params
from unseen.pipeline.graph import Graph
from unseen.pipeline.notebooks import calls, code_cells, notebook_paths, read_notebook, tagged
from unseen.pipeline.parameters import declared, values_for
from unseen.pipeline.workspace import Workspace

ROOT = Path(__file__).parents[2]
WORKSPACE = Workspace(ROOT, load_params(ROOT / "params.yaml", "laptop"))
STAGES = Graph(ROOT).notebooks


@pytest.mark.parametrize("stage", STAGES)
def test_a_stages_parameters_are_plain_and_are_those_of_params_yaml(stage):
    notebook = read_notebook(STAGES[stage])
    (cell,) = tagged(notebook, "parameters")
    assert cell == code_cells(notebook)[0]
    written = {name: ast.literal_eval(each.node) for name, each in declared(cell.source).items()}
    tied = [name for name, each in declared(cell.source).items() if each.key]
    assert written
    assert {name: written[name] for name in tied} == values_for(cell.source, WORKSPACE.params)


def test_notebooks_are_committed_without_outputs():
    cells = [cell for path in notebook_paths(WORKSPACE) for cell in read_notebook(path).cells]
    assert cells
    assert not any(cell.get("outputs") for cell in cells)


@pytest.mark.slow
def test_every_analysis_runs_from_the_committed_tables_and_gives_the_committed_verdicts(run_notebook):
    claims = []
    for path in [*STAGES.values(), ROOT / "notebooks/00_start_here.ipynb"]:
        if all(tables for tables, _ in calls(read_notebook(path), "needs_run")):  # The others only compute.
            namespace = run_notebook(str(path.relative_to(ROOT / "notebooks").with_suffix("")))
            assert not list(Path().glob("scratch/*/artifacts")), path.name
            claims += getattr(namespace.get("study"), "claims", [])
    columns = ["id", "claim", "verdict", "ours", "low", "high"]
    committed = pd.read_csv(ROOT / "reports/claims.csv")
    pd.testing.assert_frame_equal(gather(claims)[columns], committed[columns], atol=1e-4)
