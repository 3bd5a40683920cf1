"""The `unseen` command's arguments. Each command imports its own code, so that errors come quickly."""

import argparse
import contextlib
import importlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, cast

from unseen import __version__
from unseen.config.loading import PROFILES
from unseen.config.seeds import LEVELS_PER_SEED, MOST_LEVELS, MOST_REPEATS, SPLIT_SIZE
from unseen.errors import UnseenError

_LOW_SPACE = 500e6  # Bytes: about the largest file that the laptop profile writes.


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    module, function = arguments.pop("run").split(":")
    # jsonschema, which reads notebooks, spends 3 s on this optional parser of a format that no notebook has.
    cast(dict[str, object], sys.modules).setdefault("rfc3987_syntax", None)
    try:
        getattr(importlib.import_module(f"unseen.{module}"), function)(**arguments)
    except (UnseenError, OSError) as error:
        print(f"unseen: {error}{_full_disks()}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("unseen: interrupted.", file=sys.stderr)
        return 130
    return 0


def _full_disks() -> str:
    """Libraries report a full disk in many ways, and some do not name it."""
    with contextlib.suppress(OSError):
        for folder in (Path.cwd(), Path(tempfile.gettempdir())):
            if (free := shutil.disk_usage(folder).free) < _LOW_SPACE:
                return f" The disk of {folder} has {free / 1e6:.0f} MB free. Make room, and run this again to resume."
    return ""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="unseen", description="What lets an agent act well in a new task?")
    parser.add_argument("--version", action="version", version=f"unseen {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: str, summary: str) -> Callable[..., object]:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subparser.set_defaults(run=run)
        return subparser.add_argument

    def playing(add: Callable[..., object]) -> None:
        add(
            "--task",
            required=True,
            help="such as MiniHack-MazeWalk-15x15-v0, procgen-ninja, rules-goal-test-0, mine.des or a Gymnasium id",
        )
        add("--levels", required=True, type=_levels, metavar="A:B", help="from level A up to, but without, B")
        add("--episodes", type=_at_least(1, MOST_REPEATS), default=5, metavar="N", help="for each level (default: 5)")
        add("--sticky", type=_chance, default=0.1, metavar="P", help="chance of a repeated action (default: 0.1)")

    add = command("init", "cli.init:init", "make a workspace of its own: notebooks, dvc.yaml and params.yaml")
    add("folder", type=Path, metavar="DIR", help="a new or empty folder")
    add("--profile", type=str.lower, choices=PROFILES, default="laptop", help="(default: laptop)")

    command("upgrade", "cli.upgrade:upgrade", "bring a workspace of an earlier release up to date")

    add = command("doctor", "diagnostics.doctor:doctor", "say what works on this machine, and how to mend the rest")
    add("--profile", type=str.lower, choices=PROFILES, help="also check its stages")
    add("--no-estimate", action="store_true", help="has no effect, since doctor times nothing")

    add = command("data", "cli.data:data", "download a benchmark's games, or import them; both are checksummed")
    add(
        "name",
        type=str.lower,
        choices=["twc", "twc-objects", "jericho", "jericho-held-out", "procgen"],
        help="twc is TextWorld Commonsense",
    )
    add("--from", dest="source", type=Path, metavar="DIR", help="a folder that has the games, at any depth")

    add = command("collect", "cli.play:collect", "record the expert's episodes as a dataset; run again to resume")
    playing(add)
    add("--expert", default="", metavar="FILE.py:NAME", help="your class or function, in place of our planner")
    add(
        "--detour-episodes",
        type=_at_least(0, MOST_REPEATS),
        default=0,
        metavar="N",
        help="more for each level, in which the expert strays; `transformer` trains best with 2 (default: 0)",
    )
    add("--workers", type=_at_least(0), default=0, metavar="N", help="processes (default: one for each core)")
    add("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")

    add = command("train", "cli.play:train", "train a model on datasets, and write its checkpoint")
    add("datasets", nargs="+", type=Path, metavar="DATASET", help="a folder of ours or of Minari's")
    add("--recipe", type=str.lower, default="transformer", help="transformer or paper (default: transformer)")
    add("--seed", type=_at_least(0), default=0, help="of the weights and the batches (default: 0)")
    add(
        "--set",
        dest="changes",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a key of the recipe, such as steps=500; or encoder=FILE.py:CLASS, or model=FILE.py:CLASS",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")

    add = command("evaluate", "cli.play:evaluate", "play levels online, and write a row for each episode")
    add("--agent", required=True, help="a built-in agent such as hashmap, a trained one, or FILE.py:CLASS")
    playing(add)
    add("--shots", type=_shots, default=[1], metavar="K,K", help="numbers of demonstrations (default: 1)")
    add(
        "--demonstrations",
        type=str.lower,
        choices=["same_level", "other_levels"],
        default="same_level",
        help="where they come from (default: same_level)",
    )
    add("--dataset", type=Path, metavar="DIR", help="take the demonstrations from it, in place of our expert's")
    add("--expert", metavar="FILE.py:NAME", help="your class or function, to demonstrate in place of our planner")
    add("--step-limit", type=_at_least(1), metavar="N", help="where the agent's episodes are cut (default: the task's)")
    for part in ("encoder", "model"):
        add(f"--{part}", metavar="FILE.py:CLASS", help=f"your {part}, if the agent's checkpoint was trained with one")
    add("--seed", type=_at_least(0), default=0, help="of the play, and of a trained agent's name (default: 0)")
    add("--out", required=True, type=_file, metavar="F.csv")

    add = command("evaluate-text", "cli.play_text:evaluate_text", "play a text game, and keep each transcript")
    add("--agent", required=True, help="random, no_repeat, a name in twc.agents, or FILE.py:CLASS")
    add("--game", required=True, help="such as zork1, twc-medium-test-0 or a story's path")
    add("--episodes", type=_at_least(1, MOST_REPEATS), default=5, metavar="N", help="(default: 5)")
    add("--perturbation", type=str.lower, choices=["paraphrase", "substitution"], help="of the agent's text")
    add("--step-limit", type=_at_least(1), metavar="N", help="the most moves in an episode (default: the study's)")
    add("--seed", type=_at_least(0), default=0, help="of the game's random events and the agent's (default: 0)")
    add("--out", required=True, type=_file, metavar="F.csv")

    add = command("rules", "cli.rules:rules", "score an agent on every kind of hidden rule, as the study scores ours")
    add("--agent", required=True, help="a built-in agent such as script, a trained one, or FILE.py:CLASS")
    add("--split", type=str.lower, choices=["validation", "test"], default="test", help="(default: test)")
    add("--seeds", type=_seeds, metavar="S,S", help="each has its own rules and levels (default: the study's)")
    add("--kind", help="one kind, such as cue, or your FILE.py:CLASS (default: the study's)")
    add("--layout", default="room", help="room, hall, cluttered, walled, varied or your FILE.py:CLASS (default: room)")
    add("--out", type=_file, metavar="F.csv", help="for a row for each task and condition")

    add = command("export", "cli.exchange:to_minari", "write a dataset in Minari's format")
    add("source", type=Path, metavar="DATASET")
    add("--task", metavar="MODULE:ID", help="the task that was played, if a module of yours registers it")
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder, named with a version, such as maze-v0")

    add = command("import", "cli.exchange:from_minari", "make a dataset from one in Minari's format")
    add("source", type=Path, metavar="DIR", help="the Minari dataset's folder")
    add("--task", help="the task that was played, if the dataset does not name it")
    add("--out", required=True, type=Path, metavar="DATASET", help="a new or empty folder")

    add = command(
        "bench", "diagnostics.bench:bench", "measure our speed beside a peer's; with no name, every benchmark"
    )
    add("names", nargs="*", metavar="NAME", help="a benchmark, or the first word of several, such as twc or jericho")
    add("--out", type=_file, metavar="F.csv", help="(default: the workspace's reports/tables/bench.csv)")

    command("plan", "cli.plan:plan", "for dvc.yaml: check params.yaml, and note what each stage depends on")
    add = command("stage", "cli.stage:stage", "for dvc.yaml: run a notebook through papermill")
    add("notebook", type=Path)
    add("--from-tables", action="store_true", help="compute no run: redraw its figures and claims from the tables")
    add = command("report", "cli.report:report", "gather the executed notebooks and their claims into the HTML report")
    add("--redraw", action="store_true", help="first run every notebook that analyses, from the stored tables")
    return parser


def _at_least(least: int, most: int | None = None) -> Callable[[str], int]:
    def whole(text: str) -> int:
        if not text.strip().isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"should be a whole number from {least} up, not '{text}'")
        if most is not None and int(text) > most:
            raise argparse.ArgumentTypeError(f"{text} is more than {most:,}, the limit")
        return int(text)

    return whole


def _file(text: str) -> Path:
    if Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is a folder. Name a file, such as {Path(text) / 'table.csv'}")
    return Path(text)


def _levels(text: str) -> range:
    first, _, end = text.partition(":")
    if not (first.isdecimal() and end.isdecimal() and int(first) < int(end) < 2**63):
        raise argparse.ArgumentTypeError(f"should be A:B with A below B, such as 0:20, not '{text}'")
    if int(end) - int(first) > MOST_LEVELS:
        raise argparse.ArgumentTypeError(f"{text} is more than {MOST_LEVELS:,} levels, the limit")
    return range(int(first), int(end))


def _shots(text: str) -> list[int]:
    return sorted({_at_least(0, MOST_REPEATS)(part) for part in text.split(",")})


def _seeds(text: str) -> list[int]:
    return sorted({_at_least(0, SPLIT_SIZE // LEVELS_PER_SEED - 1)(part) for part in text.split(",")})


def _chance(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"should be a number from 0 to 1, not '{text}'")
