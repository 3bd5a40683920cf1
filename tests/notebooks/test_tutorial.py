import ast

import pytest

import unseen
from unseen.pipeline.notebooks import python_of, read_notebook


def test_the_tutorial_imports_only_public_names(root):
    nodes = [
        ast.walk(ast.parse(cell)) for cell in python_of(read_notebook(root / "notebooks/tutorial/01_minigrid.ipynb"))
    ]
    lines = {ast.unparse(node) for each in nodes for node in each if isinstance(node, ast.Import | ast.ImportFrom)}
    assert {line for line in lines if "unseen" in line} == {"import unseen", "from unseen.notebook import Study"}


@pytest.mark.slow
def test_the_tutorial_runs_at_a_tiny_size_and_its_answer_is_computed(run_notebook):
    sizes = {"training_levels": 2, "steps": 2, "seeds": [0], "levels": 2, "first_level": 1_000_000}
    names = run_notebook("tutorial/01_minigrid", **sizes)
    hashmap = unseen.evaluate("hashmap", **names["options"])["success"].mean()
    assert names["success"]["hashmap", "same level", 0] == hashmap > 0
    assert f"a difference of {names['gains'].item():.2f} in success" in names["_displayed"][-1]["text/markdown"]
    assert names["by_step"].shape == (len(names["trace"].tokens(0)), len(names["trace"].tokens(1)))
