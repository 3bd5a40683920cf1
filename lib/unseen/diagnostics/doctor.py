"""`unseen doctor`: try each thing that the study needs."""

import functools
import json
import platform
import shutil
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

import psutil

from unseen.config.custom import find_root
from unseen.config.loading import load_params
from unseen.config.seeds import generator
from unseen.envs.downloads import Pinned
from unseen.envs.jericho.stories import PRACTICE, STORIES, practice_story
from unseen.envs.twc.benchmark import BENCHMARK
from unseen.errors import CaveatError, UnseenError
from unseen.pipeline.executor import pool, slurm
from unseen.pipeline.executor.settings import EVERY_CORE
from unseen.pipeline.jobs import available_cores, working
from unseen.pipeline.workspace import Workspace
from unseen.provenance import PACKAGE, TEMPLATE

_REINSTALL = "Run `make setup` in the checkout, or install unseen again."


def doctor(profile: str | None, no_estimate: bool = False) -> None:
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    checks: dict[str, Callable[[], str]] = {
        "machine": _machine,
        "MiniHack": _minihack,
        "Procgen": _procgen,
        "TextWorld": _textworld,
        "Jericho": _jericho,
        "WordNet": _wordnet,
        "PyTorch": _torch,
        "compute": _compute,
        "commands": _commands,
        "Jupyter": _kernel,
        "workspace": _workspace,
    } | {f"{pinned.name} games": functools.partial(_games, pinned) for pinned in (BENCHMARK, STORIES)}
    _run(checks)
    root = find_root()
    params = load_params((root or TEMPLATE) / "params.yaml", profile)
    if profile or params.profile == "paper":
        from unseen.diagnostics import preconditions

        print(f"\nWhat the {params.profile} profile's stages need:")
        _run(preconditions.checks(Workspace(root or Path.cwd(), params)))


def _run(checks: dict[str, Callable[[], str]]) -> None:
    failed = []
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check()}", flush=True)
        except CaveatError as error:
            print(f"warn  {name}: {error}", flush=True)
        except Exception as error:
            failed.append(name)
            advice = "" if isinstance(error, UnseenError) else f" ({type(error).__name__}). {_REINSTALL}"
            print(f"FAIL  {name}: {error}{advice}", flush=True)
    if failed:
        raise UnseenError(f"to mend: {', '.join(failed)}.")


def _machine() -> str:
    memory, disk = psutil.virtual_memory().total / 1e9, shutil.disk_usage(Path.cwd()).free / 1e9
    found = f"{available_cores()} cores, {memory:.1f} GB of memory, {disk:.0f} GB of disk free"
    if memory < 4 or disk < 1:
        raise UnseenError(f"{found}. The headline wants 4 GB of memory (or `workers: 1`) and 1 GB of disk.")
    return found


def _minihack() -> str:
    return _demonstrated("MiniHack-MultiRoom-N6-v0")


def _procgen() -> str:
    return _demonstrated("procgen-maze")


def _demonstrated(name: str) -> str:
    from unseen.in_context.demonstrations import demonstrations_for
    from unseen.registry import task_named

    (episode,) = demonstrations_for(task_named(name), [0], 1, 0.0, 0)[0]
    return f"the expert solved level 0 of {name} in {len(episode)} steps"


def _textworld() -> str:
    from unseen.envs.twc.generator import generate_game, items
    from unseen.envs.twc.interpreter import check_simulator

    with tempfile.TemporaryDirectory() as folder:
        path, random = Path(folder) / "game.json", generator("doctor")
        path.write_text(json.dumps(generate_game("easy", items(False), random)))
        check_simulator(path, Path(folder), 20, random)
    return "it compiled a game, and the simulator agrees with it"


def _jericho() -> str:
    from unseen.envs.jericho.game import JerichoGame, open_game

    with (
        tempfile.TemporaryDirectory() as name,
        open_game(practice_story(PRACTICE[0], Path(name))) as story,
    ):
        return f"it found {len(JerichoGame(story, 0).reset().commands)} valid actions in a game of our own"


def _wordnet() -> str:
    from unseen.text.substitution import substitutes

    return f"a sofa is also a {substitutes('sofa')[0]}"


def _torch() -> str:
    import torch

    torch.ones(2, requires_grad=True).sum().backward()
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    return f"version {torch.__version__}; GPUs: {', '.join(gpus) or 'none'}"


def _compute() -> str:
    from unseen.pipeline.devices import device, precision

    executor = Workspace.open().executor if find_root() else EVERY_CORE
    if executor.uses_slurm:
        return "jobs go to Slurm, whose largest node has {} cores and {} GPUs".format(*slurm.largest_node(executor))
    with working(executor.compute):
        ranks = pool.local_ranks(executor.compute)
        trainers = "one process trains" if ranks == 1 else f"{ranks} processes train"
        return f"jobs run here, on {device().type} in {precision()}; {trainers} a model"


def _commands() -> str:
    scripts = Path(sysconfig.get_path("scripts"))
    for name in ("unseen", "dvc"):
        if not shutil.which(name):
            raise UnseenError(f"`{name}` is not on PATH, and `dvc repro` needs it. Run: source {scripts}/activate")
    return "unseen and dvc are on PATH"


def _kernel() -> str:
    from jupyter_client.kernelspec import get_kernel_spec

    return f"kernel '{get_kernel_spec('python3').display_name}'"


def _workspace() -> str:
    from unseen.in_context.minihack.headline import check_headline

    if find_root() is None:
        return "none here; `unseen init DIR` makes one"
    workspace = Workspace.open_current()
    check_headline(workspace.params.headline)
    library = workspace.root / "lib" / "unseen"
    if library.is_dir() and not library.is_symlink() and library.resolve() != PACKAGE.resolve():
        raise UnseenError("lib/unseen is not the library that runs. Activate this checkout's .venv.")
    return f"{workspace.root}; params.yaml is valid; profile {workspace.params.profile}"


def _games(pinned: Pinned) -> str:
    root = find_root()
    if root is None or not pinned.folder(root).exists():
        return f"not here yet; `unseen data {pinned.name}` gets them, and `dvc repro` tries to"
    pinned.verify(pinned.folder(root))
    return "here, and their checksums agree"
