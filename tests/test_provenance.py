import shutil

import pytest

from unseen import provenance
from unseen.files import write_text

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


SCHEMA = """
SIZE = 10
SPLITS = {"train": range(SIZE)}
OTHER = 1

def _whole(value):
    return int(value)

Count = Annotated[int, BeforeValidator(_whole)]

@dataclass(frozen=True)
class Data:
    levels: Count = 8

    @property
    def halves(self):
        return self._parts(2)

    def _parts(self, count):
        return self.levels // count

    @model_validator(mode="after")
    def _fits(self):
        assert self.levels < 99
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("OTHER = 1", "import math\nOTHER = 2\n@dataclass\nclass New:\n    steps: Count\n    def f(self): 1", set()),
        ("levels: Count = 8", "levels: Count = 9\n    tries: int = 1", set()),
        ("levels < 99", "levels < 98", set()),
        ("int(value)", "round(value)", set()),
        ('"train"', '"test"', {"constant", "attribute"}),
        ("SIZE = 10", "SIZE = 11", {"constant", "attribute"}),
        ("OTHER = 1", 'OTHER = 1\nSPLITS["test"] = 0', {"constant", "attribute"}),
        ("_parts(2)", "_parts(3)", {"method"}),
        ("// count", "/ count", {"method"}),
        ("= 8", "= 8\n    def __len__(self): 1", {"class", "constant", "attribute", "method"}),
    ],
)
def test_the_schema_counts_only_by_the_constants_and_methods_that_are_used(tmp_path, monkeypatch, old, new, expected):
    users = {
        "class": "from unseen.config.schema import Data; print(Data().levels, torch.Count, my._fits)",
        "constant": "from unseen.config.schema import SPLITS",
        "attribute": "from unseen.config import schema; print(schema.SPLITS)",
        "method": "from unseen.config.schema import Data; print(Data().halves)",
    }
    monkeypatch.setattr(provenance, "PACKAGE", tmp_path)
    found = []
    for schema in (SCHEMA, SCHEMA.replace(old, new)):
        write_text(tmp_path / "config/schema.py", schema)
        found.append({name: provenance.source_fingerprint([code]) for name, code in users.items()})
    assert {name for name in users if found[0][name] != found[1][name]} == expected


def test_no_run_depends_on_how_results_are_shown_or_on_a_new_section_of_params(tmp_path, monkeypatch):
    package = shutil.copytree(provenance.PACKAGE, tmp_path / "unseen", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(provenance, "PACKAGE", package)
    paths = [path.relative_to(package) for part in ("in_context", "text") for path in (package / part).rglob("*.py")]
    studies = [f"import unseen.{'.'.join(path.with_suffix('').parts)}" for path in paths]
    before = provenance.source_fingerprint(studies)
    for path in (package / "notebook.py", package / "analysis/theme.py", *package.glob("report/*.py")):
        path.write_text("x = 1\n")
    schema = package / "config/schema.py"
    schema.write_text(schema.read_text() + "@dataclass(frozen=True)\nclass Added:\n    steps: Count = 1\n")
    assert provenance.source_fingerprint(studies) == before
    schema.write_text(schema.read_text() + "SPLIT_SIZE = 7\n")
    assert provenance.source_fingerprint(studies) != before


def test_a_stored_run_names_the_release_of_torch_and_not_its_build(monkeypatch):
    monkeypatch.setattr(provenance, "builds", lambda: {"torch": "2.13.0+cpu", "numpy": "2.4.1"})
    assert provenance.versions() == {"torch": "2.13.0", "numpy": "2.4.1"}


def test_docstrings_do_not_count():
    plain = provenance.source_fingerprint(["def f():\n    return 1"])
    assert provenance.source_fingerprint(['def f():\n    "One."\n    return (1)']) == plain
    assert provenance.source_fingerprint(["def f():\n    return 2"]) != plain
