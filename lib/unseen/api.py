"""`unseen.load_agent` and `unseen.evaluate`: any agent, on any levels of one task."""

import functools
import itertools
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from unseen.config.custom import is_agent
from unseen.config.seeds import MOST_LEVELS, MOST_REPEATS
from unseen.envs.registration import family_of
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError, suggest
from unseen.in_context.agents import Agent
from unseen.in_context.dataset import Dataset
from unseen.in_context.demonstrations import Shown, UnsolvedError, demonstrate, demonstrations_for
from unseen.in_context.episodes import Episode
from unseen.in_context.play import COLUMNS, score
from unseen.in_context.task import Task
from unseen.in_context.user_agent import UserAgent
from unseen.pipeline.progress import Progress
from unseen.registry import FAMILIES, checkpoint_for, is_trained_name, task_named, trained_model, trained_names

_DEMONSTRATIONS = ("same_level", "other_levels")
_LEVELS_AT_ONCE = 20
_MOST_ALIKE = 50  # Levels in a row with the played level's map, after which the task is taken to have no other.
_SCRIPTS = dict.fromkeys(name for family in FAMILIES.values() for name in family.scripts)

Draw = Callable[[Task, Sequence[int], int, float, int], Shown]  # From a task, levels, shots, stickiness and a seed.


@dataclass(frozen=True)
class LoadedAgent:
    """What `load_agent` gives. It keeps no state of play, so it can be evaluated any number of times."""

    name: str  # In the `agent` column.
    source: str | Path | type  # A built-in or trained agent's name, a checkpoint's folder, or a user's class.


def load_agent(name_or_path: str | os.PathLike[str] | type | LoadedAgent) -> LoadedAgent:
    """An in-context agent, to pass to `evaluate`.

    `name_or_path` is one of:

    - a built-in agent: `random`, `hashmap`, `nearest`, `expert`, `homing` (MiniHack), `retrieval` (Procgen) or
      `script` (hidden rules);
    - a model that this workspace has trained, such as `transformer`, or one of `headline.models`. It has a checkpoint
      for each seed, and `evaluate` takes the one of its `seed`; on a Procgen game or a hidden rule, the one
      trained on those;
    - `transformer`, `unseen` or their controls, as they ship with the package, until the workspace trains its own;
    - a checkpoint's folder;
    - your own class, as "FILE.py:CLASS" or as the class itself. The file may import its neighbours.

    Raises UnseenError, a ValueError, if there is no such agent, or if it is not trained yet or is damaged.
    """
    if isinstance(name_or_path, LoadedAgent):
        return name_or_path
    if isinstance(name_or_path, type) and hasattr(name_or_path, "act"):
        return LoadedAgent(name_or_path.__name__, name_or_path)
    if not isinstance(name_or_path, str | os.PathLike):
        raise UnseenError(f"an agent is a name, a path or a class with a method `act`, not {name_or_path!r}.")
    text = os.fspath(name_or_path)
    if text == name_or_path and text in _SCRIPTS:
        return LoadedAgent(text, text)
    if is_agent(text):
        return LoadedAgent(UserAgent(text).name, UserAgent(text).load())
    if text.lower().endswith(".py"):
        raise UnseenError(f"an agent's file needs its class: name the class too, as in {text}:MyAgent.")
    path = Path(text).expanduser()
    if not (path / "config.json").exists() and is_trained_name(text):
        return LoadedAgent(text, text)
    if not path.exists():
        hint = suggest(text, itertools.chain(_SCRIPTS, *map(trained_names, FAMILIES)))
        raise UnseenError(f"'{text}' is neither an agent nor a checkpoint's folder. {hint}")
    from unseen.in_context.checkpoints import read_config  # It needs torch.

    folder = path.parent if path.name in ("config.json", "model.safetensors") else path
    trained_model(folder).load()  # So that damage is reported now.
    return LoadedAgent(read_config(folder)["agent"], folder.absolute())


def evaluate(
    agent: str | os.PathLike[str] | type | LoadedAgent,
    task: str | os.PathLike[str],
    levels: Iterable[int],
    shots: int | Iterable[int] = (1,),
    episodes: int = 5,
    sticky: float = 0.1,
    demonstrations: str = "same_level",
    seed: int = 0,
    dataset: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Play `levels` of `task` online, after an expert's demonstrations, as `unseen evaluate` does. It writes no file.

    Args:
        agent: what `load_agent` gives, or anything that it takes.
        task: a MiniHack id, a Procgen game such as "procgen-ninja", a hidden rule such as "rules-goal-test-0", or the
            path of a `.des` file.
        levels: their numbers, such as `range(20)`. Validation levels start at 1,000,000, and test levels at 2,000,000.
        shots: the numbers of demonstrations to try. A smaller number shows the first few of a larger one's.
        episodes: how often each level is played with each number of demonstrations.
        sticky: the probability that a step repeats the previous action, for the expert and the agent alike.
        demonstrations: "same_level" shows the level that is played. "other_levels" shows one episode of each of the
            next levels by number that have another map.
        seed: of the sticky actions and of the agent's own draws. It also picks a trained name's checkpoint.
        dataset: the folder of a dataset whose successful episodes are the demonstrations, in place of our expert's.

    Returns:
        A row for each episode, with the columns agent, task, level, shots, episode, return, success and steps.
        The same arguments give the same rows.

    Raises:
        UnseenError: a ValueError that names a bad argument, or says that the demonstrations do not fit the context.
    """
    if not isinstance(task, str | os.PathLike):
        raise UnseenError(f"task should be a task's id or the path of a .des file, not {task!r}.")
    played = task_named(os.fspath(task))
    numbers = _whole_numbers("levels", levels, "range(20)")
    counts = _whole_numbers("shots", shots if isinstance(shots, Iterable) else [shots], "[0, 1]")
    episodes, seed = _whole_number("episodes", episodes, 1), _whole_number("seed", seed, 0)
    for name, count in (("episodes", episodes), ("shots", counts[-1])):
        if count > MOST_REPEATS:
            raise UnseenError(f"{name}: {count:,} is more than {MOST_REPEATS:,}, the limit.")
    if not (isinstance(sticky, Real) and 0 <= sticky <= 1):
        raise UnseenError(f"sticky should be a probability from 0 to 1, not {sticky!r}.")
    if demonstrations not in _DEMONSTRATIONS:
        raise UnseenError(f"demonstrations cannot be {demonstrations!r}. Choose from: {', '.join(_DEMONSTRATIONS)}.")

    loaded = load_agent(agent)
    player = agent_for(loaded, played, numbers, seed)
    needed = 0 if loaded.source in ("random", "expert") else counts[-1]  # These two read none.
    others = bool(needed) and demonstrations == "other_levels"
    draw: Draw = _other_levels if others else demonstrations_for
    if dataset is not None:
        draw = _stored(Path(dataset).expanduser(), played, others)
    if (needed and dataset is None) or loaded.source == "expert":
        played.require_expert()
    rows, progress = [], Progress("evaluate", len(numbers))
    for start in range(0, len(numbers), _LEVELS_AT_ONCE):
        shown = draw(played, numbers[start : start + _LEVELS_AT_ONCE], needed, sticky, seed)
        for count in reversed(counts):  # The longest context first: if it does not fit, say so at once.
            about = {"agent": loaded.name, "shots": count}
            first = {level: each[:count] for level, each in shown.items()}
            rows += [row | about for row in score(player, played, first, episodes, sticky, seed)]
        progress.update(start + len(shown))
    progress.finish()
    return pd.DataFrame(rows, columns=COLUMNS).sort_values(["shots", "level", "episode"], ignore_index=True)


def _other_levels(task: Task, levels: Sequence[int], shots: int, sticky: float, seed: int) -> Shown:
    """What a level is shown does not depend on which other levels are played."""
    with task.make(sticky) as env:

        @functools.cache
        def episode_of(level: int) -> Episode | None:
            try:
                return demonstrate(task, env, level, 1, seed)[0]
            except UnsolvedError:
                return None

        def others(level: int) -> Iterator[Episode]:
            own, last = episode_of(level), level
            for number in itertools.count(level + 1):
                if (other := episode_of(number)) is not None and (
                    own is None or task.layout(other) != task.layout(own)
                ):
                    last = number
                    yield other
                elif number - last == _MOST_ALIKE:
                    raise UnseenError(
                        f"the expert found no other map in the {_MOST_ALIKE} levels of {task.name} after {last}, "
                        "so it cannot demonstrate other levels. Choose a task whose levels differ, or same_level."
                    )

        return {level: list(itertools.islice(others(level), shots)) for level in levels}


def _stored(path: Path, task: Task, others: bool) -> Draw:
    """A level is shown its own episodes, or one of each of the next levels with another map, wrapping round."""
    dataset, by_level = Dataset(path), dict[int, list[Episode]]()
    for episode in dataset:
        if short_name(episode.task) == short_name(task.name) and task.is_worth_keeping(episode) and not episode.detours:
            by_level.setdefault(episode.level, []).append(episode)

    def shown_to(level: int, shots: int) -> list[Episode]:
        found = own = by_level.get(level, [])
        if others:
            later = (by_level[each][0] for each in sorted(by_level, key=lambda each: (each <= level, each)))
            found = list(
                itertools.islice((each for each in later if not own or task.layout(each) != task.layout(own[0])), shots)
            )
        if len(found) < shots:
            where = f"levels with another map than {level}'s" if others else f"level {level}"
            raise UnseenError(
                f"{path} has {len(found)} successful episodes of {where} of {task.name}, and {shots} are needed."
            )
        return found[:shots]

    return lambda task, levels, shots, sticky, seed: {level: shown_to(level, shots) for level in levels}


def agent_for(loaded: LoadedAgent, task: Task, levels: Sequence[int], seed: int) -> Agent:
    source, family = loaded.source, family_of(task.name)
    if isinstance(source, type):
        return UserAgent(source).agent()
    if isinstance(source, str) and source in FAMILIES[family].scripts:
        return FAMILIES[family].scripts[source].agent()
    folder = checkpoint_for(family, source, seed) if isinstance(source, str) else source
    (model := trained_model(folder)).load().require_readable(task.fields, task.name)
    _note_if_seen(folder, task.name, levels)
    return model.agent()


def _note_if_seen(checkpoint: Path, task: str, levels: Sequence[int]) -> None:
    from unseen.in_context.checkpoints import read_config  # It needs torch.

    match read_config(checkpoint)["origin"].get("dataset"):
        case {"parts": list(parts)} as mixture:
            used = mixture.get("levels")  # A run may take only the first levels of each dataset.
        case whole:
            parts, used = [whole], None
    for part in parts:
        match part:
            case {"params": {"tasks": list(tasks), "levels": [int(first), int(end)]}}:
                end = min(end, used) if isinstance(used, int) else end
                if task in tasks and any(first <= level < end for level in levels):
                    print(f"unseen: note: this model was trained on levels {first}:{end} of {task}.", file=sys.stderr)


def _whole_number(name: str, value: Any, least: int) -> int:
    if not hasattr(value, "__index__") or isinstance(value, bool) or operator.index(value) < least:
        raise UnseenError(f"{name} should be a whole number from {least} up, not {value!r}.")
    return operator.index(value)


def _whole_numbers(name: str, values: Any, example: str) -> Sequence[int]:
    """In rising order, each once."""
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    if not (listed := list(itertools.islice(values, MOST_LEVELS + 1)) if is_list else []):
        raise UnseenError(f"{name} should be one or more whole numbers, such as {example}, not {values!r}.")
    if len(listed) > MOST_LEVELS:
        raise UnseenError(f"{name}: there are more than {MOST_LEVELS:,}, the limit.")
    return sorted({_whole_number(f"each of {name}", value, 0) for value in listed})
