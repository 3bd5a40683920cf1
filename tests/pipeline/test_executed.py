import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from unseen.files import write_json
from unseen.pipeline.executed import store
from unseen.pipeline.notebooks import read_notebook
from unseen.pipeline.workspace import Workspace


def stored(workspace, outputs, prose="Why?", same_plan=False, results="", **metadata):
    timed = {"papermill": {"duration": len(outputs)}}
    cells = [new_markdown_cell(prose, id="a"), new_code_cell("f()", id="b", outputs=outputs, metadata=timed)]
    store(
        workspace,
        workspace.root / "notebooks/mine.ipynb",
        new_notebook(cells=cells, metadata=metadata),
        results,
        same_plan,
    )
    return (workspace.reports / "notebooks/mine.ipynb").read_text()


def printed(*pieces, name="stdout"):
    return [new_output("stream", name=name, text=piece) for piece in pieces]


def test_two_runs_on_two_machines_store_the_same_file(smoke, tmp_path):
    one, two = (Workspace(tmp_path / name, smoke) for name in ("one", "my two"))
    first = [
        *printed(f"Read {one.root}/data.\n"),
        new_output("display_data", {"text/plain": "<Grid at 0x7f01>"}),
    ]
    second = [
        *printed("Re", "ad "),
        *printed("Matplotlib is building the font cache.\n", name="stderr"),
        new_output("display_data", {"application/vnd.jupyter.widget-view+json": {"model_id": "5f"}}),
        *printed(f"{two.root}/data.", "\n"),
        new_output("display_data", {"text/plain": "<Grid at 0x7fa2>"}),
    ]
    text = stored(one, first, language_info={"name": "python", "version": "3.11.7"})
    assert stored(two, second, language_info={"name": "python", "version": "3.11.2"}, widgets={"5f": {}}) == text
    outputs = nbformat.reads(text, 4).cells[1].outputs
    assert [outputs[0].text, *(each.data for each in outputs[1:])] == ["Read data.\n", {"text/plain": "<Grid>"}]


def test_new_prose_alone_does_not_replace_the_stored_copy(smoke, tmp_path):
    workspace = Workspace(tmp_path, smoke)
    first = stored(workspace, printed("1\n2\n"), same_plan=True)
    assert stored(workspace, printed("1\n2\n"), "How?", same_plan=True) == first
    assert "How?" in stored(workspace, printed("3\n"), "How?", same_plan=True)
    assert "When?" in stored(workspace, printed("3\n"), "When?")


@pytest.mark.filterwarnings("ignore:Cell is missing an id")
@pytest.mark.parametrize(("minor", "named", "expected"), [(4, {}, "unnamed-0"), (5, {"id": "mine"}, "mine")])
def test_a_cell_without_an_id_gets_the_same_one_each_time(tmp_path, minor, named, expected):
    cell = {"cell_type": "markdown", "metadata": {}, "source": "Why?"}
    notebook = {"cells": [cell | named, cell], "metadata": {}, "nbformat": 4, "nbformat_minor": minor}
    write_json(tmp_path / "mine.ipynb", notebook)
    assert [each.id for each in read_notebook(tmp_path / "mine.ipynb").cells] == [expected, "unnamed-1"]
