"""Runs the manual's code blocks as a reader would, in a smoke workspace that has run.

A shell block runs in bash, and a page's Python blocks share a namespace. A YAML block goes into params.yaml, or into
dvc.yaml if it is a stage, and must then pass `unseen plan`.
"""

import contextlib
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

from ruamel.yaml import YAML

from unseen.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
# They run in test_graph_text.py, and the other pages in test_graph_minihack.py.
TEXT_PAGES = [page for page in PAGES if re.search("text|jericho|regularizer", page)]
# Blocks that start so need more than a workspace, and have tests of their own, which call `run` or `block`.
APART = ("dvc remote add", "dvc pull", "dvc exp run", "dvc plots show artifacts", "cp custom/ablation", "setting = ")
APART += ("minihack:\n  ablations:\n    custom", "unseen stage notebooks/ablation", "ablation_learning_rate:")
AUTHOR = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
# What would install the project or run the study is a dry run, since these tests do both for real. The rest is shrunk.
REPLACED = {
    r"(?m)^make ": f"make --dry-run --directory '{ROOT}' ",
    r"(?m)^source \.venv/bin/activate": "",
    r"pip install path/to/checkout": f"pip install --dry-run --no-deps --no-index --no-build-isolation '{ROOT}'",
    r"(?m)^dvc repro": "dvc repro --dry --force",
    r"--levels (\d+):\d+": lambda match: f"--levels {match[1]}:{int(match[1]) + 1}",
    r"seed=\[0, 1, 2\]": "seed=[0]",
    r'game="detective", agent="hash", steps=2000': 'game="tw-mine", agent="hash", steps=40',
}
# What a page's prose says that the reader already has.
GIVEN = {
    "docs/how-to/ablation.md": "from unseen import sweep\n"
    "from unseen.in_context.minihack.experiment import Experiment\n"
    "from unseen.notebook import Study\n"
    "base, seeds = Experiment.of(Study.open()), [0]"
}


def blocks(page):
    """Each one's language and text."""
    found = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```$", (ROOT / page).read_text())
    return [(language, textwrap.dedent(text)) for language, text in found]


def block(start):
    (found,) = (each for page in PAGES for each in blocks(page) if each[1].startswith(start))
    return found


def run(folder, start, replaced=None):
    """The one block that starts so. Returns what a shell block printed."""
    language, text = block(start)
    for old, new in (replaced or {}).items():
        text = text.replace(old, str(new))
    return _run(folder, language, text, {})


def run_page(page, workspace, folder):
    """In a copy of the workspace."""
    shutil.copytree(workspace, folder, symlinks=True, ignore=shutil.ignore_patterns(".git", "cache", "site"))
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    namespace = {"__name__": "__main__"}
    for language, text in [("python", GIVEN.get(page, "")), *blocks(page)]:
        if not text.startswith(APART):
            _run(folder, language, text, namespace)


def _run(folder, language, text, namespace):
    for pattern, replacement in REPLACED.items():
        text = re.sub(pattern, replacement, text)
    with contextlib.chdir(folder):
        if language == "python":
            if file := re.match(r"# (custom/\w+\.py)\n", text):
                Path(file[1]).write_text(text)
            return exec(compile(text, "the manual", "exec"), namespace)
        if language == "yaml":
            return _merge(YAML().load(text))
        assert language == "sh", text
        done = subprocess.run(["bash", "-ec", text], env=os.environ | AUTHOR, capture_output=True, text=True)
    assert done.returncode == 0, text + done.stdout + done.stderr
    return done.stdout


def _merge(new):
    def overlay(old, new):
        for key, value in new.items():
            old[key] = overlay(old[key], value) if isinstance(value, dict) and key in old else value
        return old

    is_stage = any(isinstance(value, dict) and "cmd" in value for value in new.values())
    yaml, path = YAML(), Path("dvc.yaml" if is_stage else "params.yaml")
    yaml.dump(overlay(yaml.load(path), {"stages": new} if is_stage else new), path)
    assert main(["plan"]) == 0
