"""What is in the key of a text run, and what is not."""

import shutil
from dataclasses import replace

import pytest

from unseen import fingerprints
from unseen.config.loading import replace_settings
from unseen.files import write_json
from unseen.pipeline.keys import described
from unseen.pipeline.workspace import Workspace
from unseen.provenance import PACKAGE
from unseen.text.jericho.experiment import JerichoExperiment
from unseen.text.twc.agents import AgentExperiment
from unseen.text.twc.experiment import DrrnExperiment

TWC, JERICHO = {"twc drrn", "twc script", "tidier"}, {"story drrn", "story random", "explorer"}


def experiments(workspace):
    """Keys need only the games' manifest and the story's bytes."""
    manifest = {"format": "unseen-games", "version": 1, "source": "generated", "key": "games"}
    write_json(workspace.artifacts / "twc/games/manifest.json", manifest)
    (story := workspace.root / "mine.z5").touch()
    on_story = JerichoExperiment(workspace, {"mine": story}, workspace.params.jericho, "mine", 0)
    return {
        "twc drrn": DrrnExperiment(workspace, "keys", encoder="minilm", finetuned=True, perturbed=True),
        "twc script": AgentExperiment(workspace, "keys", agent="random"),
        "tidier": AgentExperiment(workspace, "keys"),
        "story drrn": on_story.replace(agent="minilm", perturbed=True),
        "story random": on_story,
        "explorer": on_story.replace(agent="unseen"),
    }


def keys(workspace):
    return {name: each.key for name, each in experiments(workspace).items()}


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


@pytest.fixture
def workspace(smoke, tmp_path):
    return Workspace(tmp_path, smoke)


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("envs/minihack* envs/procgen in_context cli report pipeline/executor pipeline/workspace.py params.py", set()),
        ("extras/tidier", {"tidier"}),
        ("extras/explorer", {"explorer"}),
        ("envs/twc text/twc", TWC),
        ("envs/jericho text/jericho", JERICHO),
        ("text/play.py", TWC | JERICHO),
    ],
)
def test_an_edit_changes_the_keys_of_the_runs_that_import_it(workspace, monkeypatch, edited, expected):
    before = keys(workspace)
    copy = shutil.copytree(PACKAGE, workspace.root / "lib/unseen", ignore=shutil.ignore_patterns("__pycache__"))
    for pattern in edited.split():
        files = [*copy.glob(f"{pattern}/**/*.py"), *(each for each in copy.glob(pattern) if each.is_file())]
        assert files, pattern
        for path in files:
            path.write_text(path.read_text() + "edited = True\n")
    # As a process that starts now would find the library.
    monkeypatch.setattr(fingerprints, "_ROOT", str(copy.parent))
    monkeypatch.setattr(fingerprints, "_SOURCES", {str(path): path.read_bytes() for path in copy.rglob("*.py")})
    assert changed(before, keys(workspace)) == expected


def test_precision_is_in_the_key_of_each_run_that_may_round(workspace):
    params = (replace_settings(workspace.params, compute={"precision": each}) for each in ("float32", "bfloat16"))
    assert changed(*(keys(replace(workspace, params=each)) for each in params)) == {"twc drrn", "tidier", "story drrn"}


def test_the_release_of_each_package_that_a_run_imports_is_in_its_key(workspace):
    packages = {name: set(described(each.run)[1].packages) for name, each in experiments(workspace).items()}
    assert packages["twc drrn"] >= {"peft", "tokenizers", "nltk", "scipy", "textworld"}
    assert packages["story drrn"] >= {"peft", "tokenizers", "nltk", "scipy", "scikit-learn", "jericho"}
    assert packages["tidier"] >= {"tokenizers", "nltk", "scipy", "scikit-learn"}
    assert not set.union(*packages.values()) & {"minihack", "nle", "dvc"}


def test_a_model_and_a_story_count_by_their_content_and_not_by_their_place(workspace):
    def key(model, story):
        params = replace_settings(workspace.params, **{"twc.models.simple": f"words:{model}"})
        games = {"mine": workspace.root / story}
        return JerichoExperiment(replace(workspace, params=params), games, params.jericho, "mine", 0, "simple").key

    for name, text in {"a": "hat 1 2", "copy": "hat 1 2", "b": "hat 3 4"}.items():
        for suffix in ("txt", "z5"):
            (workspace.root / f"{name}.{suffix}").write_text(text)
    assert key("a.txt", "a.z5") == key("copy.txt", "copy.z5")
    assert key("a.txt", "a.z5") not in (key("b.txt", "a.z5"), key("a.txt", "b.z5"))
