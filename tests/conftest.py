import contextlib
import gc
import json
import os
import re
import runpy
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import settings

from unseen.analysis.player import SCRIPT
from unseen.config.loading import load_params
from unseen.envs.downloads import Pinned, UnreachableError
from unseen.envs.jericho.stories import practice_story
from unseen.envs.twc.generator import generate_game, items
from unseen.envs.twc.house import read_house
from unseen.envs.twc.simulator import Simulator
from unseen.files import checksum
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset
from unseen.in_context.minihack.task import MiniHackTask

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure():
    startup = Path(__file__).parent / "helpers/startup"
    runpy.run_path(str(startup / "sitecustomize.py"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(startup)]))


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection walks all that PyTorch has defined.


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def smoke(root):
    return load_params(root / "params.yaml", "smoke")


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """60 real levels of the training task, each with two clean episodes and one with detours."""
    plan = Collection((MiniHackTask("MiniHack-MultiRoom-N6-v0"),), range(60), 2, 1, 0.1)
    plan.job(out := tmp_path_factory.mktemp("data") / "rooms").run()
    return Dataset(out)


@pytest.fixture(scope="session")
def stalled(tmp_path_factory):
    """Processes started inside it wait for ever when they come to store that checkpoint. So a kill is never late."""

    @contextlib.contextmanager
    def at(checkpoint):
        folder, scratch = tmp_path_factory.mktemp("stalled"), str(checkpoint.with_name(f".{checkpoint.name}."))
        (folder / "sitecustomize.py").write_text(
            "import sys, time\n"
            "def stall(event, values):\n"
            f"    if event == 'os.mkdir' and str(values[0]).startswith({scratch!r}):\n"
            "        time.sleep(3600)\n"
            "sys.addaudithook(stall)\n"
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
            yield

    return at


@pytest.fixture(scope="session")
def minilm():
    return "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("a cache")


@pytest.fixture(scope="session")
def write_game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")

    def write(difficulty, number, held_out=False):
        path = folder / f"{difficulty}-{number}-{held_out}.json"
        path.write_text(json.dumps(generate_game(difficulty, items(held_out), np.random.default_rng(number))))
        return path

    return write


@pytest.fixture(scope="session")
def open_games(write_game):
    def simulators(difficulty, numbers, held_out=False):
        return [Simulator(read_house(write_game(difficulty, number, held_out))) for number in numbers]

    return simulators


@pytest.fixture(scope="session")
def benchmark_games(root):
    folder = Path(os.environ.get("UNSEEN_TWC", root / "data/twc"))
    if not folder.is_dir():
        pytest.skip("needs the benchmark's games: run `unseen data twc`, or set UNSEEN_TWC to their folder")
    return folder


@pytest.fixture
def offline(monkeypatch):
    def download(pinned, folder):
        raise UnreachableError("no network.")

    monkeypatch.setattr(Pinned, "download", download)


@pytest.fixture
def twc_outside(write_game, tmp_path, monkeypatch):
    """Outside any workspace, with easy games of our own in the benchmark's place in the user's cache folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("unseen.envs.downloads.user_cache_path", lambda name: tmp_path / name)
    checksums = {}
    for number, split in enumerate(["train"] * 5 + ["test"]):
        (path := tmp_path / f"unseen/data/twc/easy/{split}/{number}.json").parent.mkdir(parents=True, exist_ok=True)
        checksums[f"easy/{split}/{number}.json"] = checksum(shutil.copyfile(write_game("easy", number), path))
    monkeypatch.setattr("unseen.envs.text_env.BENCHMARK", Pinned("twc", "", "", checksums))


@pytest.fixture(scope="session")
def story(cache):
    """A game that TextWorld compiles for the test, and Jericho plays."""
    return practice_story("practice", cache)


@pytest.fixture(scope="session")
def zork(root):
    if not (path := root / "data/jericho/zork1.z5").exists():
        pytest.skip("needs the stories: run `unseen data jericho`")
    return path


@pytest.fixture(scope="session")
def read_site():
    def read(folder):
        """The pages, once it is checked that they need no script, and that every link leads to a place of theirs."""
        site = folder / "reports/site"
        pages = {page.name: page.read_text() for page in site.glob("*.html")}
        for name, text in pages.items():
            assert "<script" not in text.replace(SCRIPT, "")  # A replay shows without its player, too.
            for link in re.findall(r'<[^<>]* (?:src|href)="(?!data:)([^"]*)"', text):
                file, _, place = unquote(link).partition("#")
                assert f'id="{place}"' in pages[file or name] if place else (site / file).is_file(), (name, link)
        return pages

    return read


@pytest.fixture
def run_notebook(root, tmp_path_factory, monkeypatch):
    """Runs a notebook in this process, on the committed tables overlaid with `tables`, and returns its namespace.

    A table that is None is removed. Figures are drawn, but neither laid out nor rendered, which is most of the time.
    """
    from matplotlib import pyplot
    from matplotlib.figure import Figure
    from seaborn import FacetGrid

    from unseen import notebook
    from unseen.analysis import theme
    from unseen.analysis.tables import write_table
    from unseen.files import write_text

    def run(name, tables=None, **parameters):
        folder = tmp_path_factory.mktemp("workspace")
        shutil.copyfile(root / "params.yaml", folder / "params.yaml")
        for part in ("custom", "reports"):
            shutil.copytree(root / part, folder / part, ignore=shutil.ignore_patterns("site", "notebooks", "*.svg"))
        for table, rows in (tables or {}).items():
            (path := folder / f"reports/tables/{table}.csv").unlink(missing_ok=True)
            if rows is not None:
                write_table(path, rows, rows["profile"].iloc[0] if "profile" in rows else "laptop")
        namespace = {"In": [""], "__name__": "__main__", "display": lambda *values: None, "_displayed": []}
        monkeypatch.chdir(folder)
        monkeypatch.setattr(theme, "save_figure", lambda figure, path: write_text(path, ""))
        monkeypatch.setattr(FacetGrid, "tight_layout", lambda grid, *values, **options: grid)
        monkeypatch.setattr(Figure, "tight_layout", lambda figure, **options: None)
        monkeypatch.setattr(notebook, "display", lambda data, **options: namespace["_displayed"].append(data))
        pyplot.switch_backend("agg")
        for cell in json.loads((root / "notebooks" / f"{name}.ipynb").read_text())["cells"]:
            sources = [re.sub(r"(?m)^%.*", "", "".join(cell["source"]))] * (cell["cell_type"] == "code")
            if parameters and "parameters" in cell["metadata"].get("tags", []):
                sources.append("# Parameters\n" + "".join(f"{key} = {value!r}\n" for key, value in parameters.items()))
            for source in sources:
                namespace["In"].append(source)
                exec(compile(source, f"{name}, cell {len(namespace['In']) - 1}", "exec"), namespace)
        pyplot.close("all")
        return namespace

    return run


@pytest.fixture(scope="session")
def commands():
    """Put this environment's `dvc` and `unseen` on the path."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield
