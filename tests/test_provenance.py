import shutil

import pytest

from unseen import provenance

STAGES = {
    "collect": "from unseen.in_context import collection",
    "train": "from unseen.in_context import training",
    "evaluate": "from unseen import evaluate",
    "plot": "from unseen.analysis import theme",
}


@pytest.mark.parametrize(
    ("file", "addition", "expected"),
    [
        ("analysis/theme.py", "x = 1", {"plot"}),
        ("in_context/agents.py", "x = 1", {"evaluate"}),
        ("in_context/updates.py", "x = 1", {"train"}),
        ("in_context/expert.py", "x = 1", {"collect", "evaluate"}),
        ("in_context/expert.py", "# A comment.", set()),
    ],
)
def test_an_edit_reaches_just_the_stages_that_import_it(tmp_path, monkeypatch, file, addition, expected):
    monkeypatch.setattr(provenance, "PACKAGE", shutil.copytree(provenance.PACKAGE, tmp_path / "unseen"))
    before = {stage: provenance.source_fingerprint([code]) for stage, code in STAGES.items()}
    with (tmp_path / "unseen" / file).open("r+") as source:
        source.read()
        source.write(f"\n{addition}\n")
    assert {s for s, code in STAGES.items() if provenance.source_fingerprint([code]) != before[s]} == expected


def test_an_edit_to_a_model_retrains_the_learned_experts_and_keeps_the_planners_data(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "PACKAGE", shutil.copytree(provenance.PACKAGE, tmp_path / "unseen"))
    modules = "unseen.in_context.collection", "unseen.in_context.learned_experts"
    before = list(map(provenance.code_fingerprint.__wrapped__, modules))
    with (tmp_path / "unseen/in_context/models/encoders.py").open("a") as source:
        source.write("x = 1\n")
    assert [provenance.code_fingerprint.__wrapped__(module) in before for module in modules] == [True, False]


def test_docstrings_do_not_count():
    plain = provenance.source_fingerprint(["def f():\n    return 1"])
    assert provenance.source_fingerprint(['def f():\n    "One."\n    return (1)']) == plain
    assert provenance.source_fingerprint(["def f():\n    return 2"]) != plain
