"""The first paper's public functions: collect episodes, train a model on them, and evaluate any agent."""

import contextlib
import copy
import itertools
import operator
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import pandas as pd

from unseen.config.custom import is_agent, load_class
from unseen.config.loading import replace_settings
from unseen.config.seeds import MOST_LEVELS, MOST_REPEATS
from unseen.envs.registration import family_of
from unseen.envs.tasks import short_name, without_module
from unseen.errors import UnseenError, suggest
from unseen.in_context import sources
from unseen.in_context.agents import Agent
from unseen.in_context.collection import Collection
from unseen.in_context.dataset import Dataset, Mixture, TrainingSet
from unseen.in_context.demonstrations import Shown, UnsolvedError
from unseen.in_context.episodes import Episode
from unseen.in_context.gymnasium.task import RecordedTask
from unseen.in_context.play import COLUMNS, score
from unseen.in_context.scheduling import collect_here
from unseen.in_context.task import Task
from unseen.in_context.user_agent import AgentExpert, UserAgent
from unseen.pipeline.jobs import Hardware, working
from unseen.pipeline.progress import Progress
from unseen.registry import (
    FAMILIES,
    checkpoint_for,
    current_params,
    is_trained_name,
    model_in,
    recipe_for,
    task_named,
    trained_names,
)

if TYPE_CHECKING:
    from unseen.in_context.model import Policy

_DEMONSTRATIONS = ("same_level", "other_levels")
_LEVELS_AT_ONCE = 20
_SCHEDULE = ("steps", "batch", "learning_rate", "final_learning_rate")  # What a model that is already built may change.
_SCRIPTS = dict.fromkeys(name for family in FAMILIES.values() for name in family.scripts)

Named: TypeAlias = str | os.PathLike[str]
AnyAgent: TypeAlias = "Named | type | LoadedAgent | Policy"
AnyExpert: TypeAlias = "AnyAgent | Callable[[Any, Any], int] | None"


@dataclass(frozen=True)
class LoadedAgent:
    """What `load_agent` gives. It keeps no state of play, so it can be evaluated any number of times."""

    name: str  # In the `agent` column.
    source: "str | Path | type | Policy"  # An agent's name, a checkpoint's folder, a user's class, or a model.


def collect(
    tasks: Named | Iterable[Named],
    levels: Iterable[int],
    out: Named,
    expert: AnyExpert = None,
    episodes: int = 2,
    detour_episodes: int = 2,
    sticky: float = 0.1,
) -> Path:
    """Record an expert's episodes as a dataset, in this process, and return its path. Failed episodes are dropped.

    Args:
        tasks: one or more, each as for `evaluate`. Their states must be alike.
        levels: their numbers, for each task.
        out: a new or empty folder, or one that holds these very episodes.
        expert: an agent, or a function (observation, env) -> action. Without one, the task's own planner plays.
        episodes: of each level.
        detour_episodes: more of each level, in which the expert is led astray, and its advice is kept as the label.
        sticky: the probability that a step repeats the previous action.
    """
    numbers, folder = _whole_numbers("levels", levels, "range(200)"), _path("out", out)
    counts = _repeats("episodes", episodes, 1), _repeats("detour_episodes", detour_episodes, 0)
    _check_sticky(sticky)
    named = {task.name: task for task in map(_task, _one_or_more("tasks", tasks))}
    played = tuple(_with_expert(task, expert, 0) for task in named.values())
    for task in played:
        task.require_expert()
        if task.fields != played[0].fields:
            raise UnseenError(
                f"one dataset cannot hold both {played[0].name}, whose states are {played[0].fields}, "
                f"and {task.name}, whose states are {task.fields}."
            )
    if numbers[-1] >= 2**63:
        raise UnseenError(f"each of levels should be below 2**63, not {numbers[-1]}.")
    plan = Collection(played, range(numbers[0], numbers[-1] + 1), *counts, float(sticky))
    parts = (replace(plan, tasks=(task,), levels=each) for task in played for each in _ranges(numbers))
    dataset = collect_here([shard for part in parts for shard in part.shards()], folder, plan.origin(""))
    tried, solved = len(played) * len(numbers), len(set(dataset.index[["task", "level"]].tolist()))
    skipped = f" Skipped {tried - solved} of {tried} levels, which it did not solve." * (solved < tried)
    print(f"Kept {len(dataset)} of the expert's {tried * sum(counts)} episodes.{skipped}")
    return folder


def train(
    dataset: Named | Iterable[Named], recipe: "str | Policy" = "transformer", seed: int = 0, **settings: Any
) -> "Policy":
    """Train a model in this process. It is an `nn.Module`, with `.save(folder)` and `.trace(episodes)`.

    Args:
        dataset: the folder of one of ours or of Minari's; or several, which are drawn from equally often.
        recipe: `transformer` or `paper`, as params.yaml has it for the dataset's game; or a model, of which a copy is
            trained further.
        seed: of the first weights and of the batches.
        settings: keys of the recipe, such as `layers=3`. With `steps=0` the model is built, and not trained.
            `encoder` and `model` take a class of yours, or "FILE.py:CLASS", in place of the state's encoder and of
            the transformer's layers.
    """
    from unseen.in_context.training import fit, new_model  # These need torch.

    seed, params = _whole_number("seed", seed, 0), current_params()
    if is_untrained := settings.get("steps") == 0:
        del settings["steps"]
    with contextlib.ExitStack() as stack:
        paths = [_path("dataset", each) for each in _one_or_more("dataset", dataset)]
        datasets = [stack.enter_context(_opened(path)) for path in paths]
        mixture = Mixture(TrainingSet(tuple(each.path for each in datasets)))
        mixture.name = ", ".join(map(str, paths))
        if isinstance(recipe, str):
            layers = _network("model", settings.pop("model", None))
            is_ours = isinstance(given := settings.get("encoder"), str) and not is_agent(given)  # Such as "linear".
            encoder = None if is_ours else _network("encoder", settings.pop("encoder", None))
            chosen = replace_settings(recipe_for(recipe, datasets, params), **settings)
            model, earlier = new_model(chosen, mixture, seed, layers, encoder), []
            model.about["agent"] = layers.__name__ if layers else recipe
        elif not _is_model(recipe):
            raise UnseenError(f"recipe should be a name such as 'transformer', or a model, not {recipe!r}.")
        elif fixed := sorted(settings.keys() - {*_SCHEDULE}):
            raise UnseenError(f"a model that is already built can change only {', '.join(_SCHEDULE)}, not {fixed[0]}.")
        else:
            model, earlier = copy.deepcopy(recipe), _training_sets(recipe.about["origin"])
            model.settings = replace_settings(model.settings, **settings)
        if is_untrained:
            return model
        if model.settings.burstiness and (lone := mixture.repeat_lone_episodes()):
            _note(f"{', '.join(lone)} has one episode of each level, so each is shown as its own demonstration.")
        model.about["origin"] = {"seed": seed, "dataset": mixture.origin} | ({"earlier": earlier} if earlier else {})
        progress, compute = Progress("train", model.settings.steps), params.compute
        with working(
            Hardware(device=compute.device, precision=compute.precision, tokens_at_once=compute.tokens_at_once)
        ):
            fit(model, mixture, seed, progress.update)
        progress.finish()
    return model


def load_model(
    name_or_folder: Named, *, encoder: str | type | None = None, model: str | type | None = None
) -> "Policy":
    """A model as `train` gives it, from a checkpoint's folder, or by the name of one that plays MiniHack.

    A name is the workspace's checkpoint of its lowest seed, or else the shipped one. A checkpoint holds no code, so one
    that was trained with an `encoder` or a `model` of yours needs the same class here.
    """
    path = _path("name_or_folder", name_or_folder)
    if not (path / "config.json").exists() and is_trained_name(str(path)):
        path = checkpoint_for("MiniHack", str(path))
    elif not path.exists():
        hint = suggest(str(path), trained_names("MiniHack"))
        raise UnseenError(f"'{path}' is neither a trained model nor a checkpoint's folder. {hint}")
    return model_in(_checkpoint(path), _network("model", model), _network("encoder", encoder))


def load_agent(name_or_path: AnyAgent) -> LoadedAgent:
    """An in-context agent, to pass to `evaluate`.

    `name_or_path` is one of:

    - a built-in agent: `random`, `hashmap`, `nearest`, `expert`, `homing` (MiniHack), `retrieval` (Procgen),
      `script` and `nearest_objects` (hidden rules);
    - a model that this workspace has trained, such as `transformer`, or one of `headline.models`. It has a checkpoint
      for each seed, and `evaluate` takes the one of its `seed`; on a Procgen game or a hidden rule, the one
      trained on those;
    - `transformer`, `unseen` or their controls, as they ship with the package, until the workspace trains its own;
    - a checkpoint's folder, or a model in memory;
    - your own class, as "FILE.py:CLASS" or as the class itself. The file may import its neighbours.

    Raises UnseenError, a ValueError, if there is no such agent, or if it is not trained yet or is damaged.
    """
    if isinstance(name_or_path, LoadedAgent):
        return name_or_path
    if _is_model(name_or_path):
        return LoadedAgent(name_or_path.about["agent"], name_or_path)
    if isinstance(name_or_path, type) and hasattr(name_or_path, "act"):
        return LoadedAgent(name_or_path.__name__, name_or_path)
    if not isinstance(name_or_path, str | os.PathLike):
        raise UnseenError(
            f"an agent is a name, a path or a class with a method `act`, or a model, not {name_or_path!r}."
        )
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
    folder = _checkpoint(path)
    return LoadedAgent(model_in(folder).about["agent"], folder.absolute())  # It is loaded, so damage is reported now.


def evaluate(
    agent: AnyAgent,
    task: Named,
    levels: Iterable[int],
    shots: int | Iterable[int] = (1,),
    episodes: int = 5,
    sticky: float = 0.1,
    demonstrations: str = "same_level",
    seed: int = 0,
    dataset: Named | None = None,
    expert: AnyExpert = None,
    step_limit: int | None = None,
) -> pd.DataFrame:
    """Play `levels` of `task` online, after an expert's demonstrations, as `unseen evaluate` does. It writes no file.

    Args:
        agent: what `load_agent` gives, or anything that it takes.
        task: a MiniHack id, a Procgen game such as "procgen-ninja", a hidden rule such as "rules-goal-test-0", the
            path of a `.des` file, or the id of a Gymnasium environment with discrete actions.
        levels: their numbers, such as `range(20)`. Validation levels start at 1,000,000, and test levels at 2,000,000.
        shots: the numbers of demonstrations to try. A smaller number shows the first few of a larger one's.
        episodes: how often each level is played with each number of demonstrations.
        sticky: the probability that a step repeats the previous action, for the expert and the agent alike.
        demonstrations: "same_level" shows the level that is played. "other_levels" shows one episode of each of the
            next levels by number that have another map.
        seed: of the sticky actions and of the agent's own draws. It also picks a trained name's checkpoint.
        dataset: the folder of a dataset, ours or Minari's, whose successful episodes are the demonstrations.
        expert: an agent, or a function (observation, env) -> action, that demonstrates in place of our planner.
        step_limit: where the agent's episodes are cut, if the task has not ended them.

    Returns:
        A row for each episode, with the columns agent, task, level, shots, episode, return, success and steps.
        The same arguments give the same rows. A level that cannot be demonstrated has none, and is counted in
        `.attrs["skipped_levels"]`.

    Raises:
        UnseenError: a ValueError that names a bad argument, or says that the demonstrations do not fit the context.
    """
    played = _task(task)
    numbers = _whole_numbers("levels", levels, "range(20)")
    counts = _whole_numbers("shots", shots if isinstance(shots, Iterable) else [shots], "[0, 1]")
    episodes, seed = _repeats("episodes", episodes, 1), _whole_number("seed", seed, 0)
    step_limit = None if step_limit is None else _whole_number("step_limit", step_limit, 1)
    _repeats("shots", counts[-1], 0)
    _check_sticky(sticky)
    if demonstrations not in _DEMONSTRATIONS:
        raise UnseenError(f"demonstrations cannot be {demonstrations!r}. Choose from: {', '.join(_DEMONSTRATIONS)}.")

    loaded, played = load_agent(agent), _with_expert(played, expert, seed)
    needed = 0 if loaded.source in ("random", "expert") else counts[-1]  # These two read none.
    others = bool(needed) and demonstrations == "other_levels"
    if (needed and dataset is None) or loaded.source == "expert":
        played.require_expert()
    with contextlib.ExitStack() as stack:
        if _is_model(loaded.source):
            stack.enter_context(loaded.source.evaluating())
        player = agent_for(loaded, played, numbers, seed)
        player.require_room([], needed)
        env = stack.enter_context(played.make(sticky if dataset is None else 0.0))
        if dataset is None:
            source = (sources.other_levels if others else sources.same_level)(played, env, seed)
        else:
            stored = stack.enter_context(_opened(_path("dataset", dataset), played.name))
            source = sources.stored(played, env, stored, os.fspath(dataset), others)
        rows, unsolved, progress = [], dict[int, UnsolvedError](), Progress("evaluate", len(numbers))
        for start in range(0, len(numbers), _LEVELS_AT_ONCE):
            shown = _shown(player, source, batch := numbers[start : start + _LEVELS_AT_ONCE], needed, unsolved)
            for count in reversed(counts):  # The longest context first: if it does not fit, say so at once.
                about = {"agent": loaded.name, "shots": count}
                first = {level: each[:count] for level, each in shown.items()}
                rows += [row | about for row in score(player, played, first, episodes, sticky, seed, step_limit)]
            progress.update(start + len(batch))
    if not rows:
        raise unsolved[numbers[0]]
    progress.finish()
    if unsolved:
        listed = ", ".join(map(str, list(unsolved)[:10])) + ", ..." * (len(unsolved) > 10)
        _note(f"skipped {len(unsolved)} of {len(numbers)} levels, for want of demonstrations: {listed}.")
    table = pd.DataFrame(rows, columns=COLUMNS).sort_values(["shots", "level", "episode"], ignore_index=True)
    table.attrs["skipped_levels"] = len(unsolved)
    return table


def _shown(
    player: Agent, source: sources.Source, levels: Sequence[int], shots: int, unsolved: dict[int, UnsolvedError]
) -> Shown:
    """It stops recording as soon as the demonstrations cannot fit. A level that has too few goes into `unsolved`."""
    shown = {}
    for level in levels:
        first: list[Episode] = []
        try:
            for episode in source(level, shots):
                first.append(episode)
                player.require_room(first, shots)
        except UnsolvedError as error:
            unsolved[level] = error.with_traceback(None)
        else:
            shown[level] = first
    return shown


def agent_for(loaded: LoadedAgent, task: Task, levels: Sequence[int], seed: int) -> Agent:
    source, family = loaded.source, family_of(task.name)
    if isinstance(source, type):
        return UserAgent(source).agent()
    if isinstance(source, str) and source in FAMILIES[family].scripts:
        return FAMILIES[family].scripts[source].agent()
    from unseen.in_context.decoding import agent_on_one_thread  # It needs torch.

    source = checkpoint_for(family, source, seed) if isinstance(source, str) else source
    model = model_in(source) if isinstance(source, Path) else source
    model.require_readable(task.fields, task.name)
    _note_if_seen(model.about["origin"], task.name, levels)
    return agent_on_one_thread(model)


def _with_expert(task: Task, expert: AnyExpert, seed: int) -> Task:
    if expert is None or (isinstance(expert, str) and expert == "expert"):
        return task
    is_function = callable(expert) and not isinstance(expert, type) and not _is_model(expert)
    given: Any = os.fspath(expert) if isinstance(expert, os.PathLike) else expert
    if is_function or (isinstance(given, str) and is_agent(given)):
        return replace(task, expert=UserAgent(given))
    loaded = load_agent(given)
    if _is_model(loaded.source):  # Play would leave the caller's model without its dropout.
        loaded = replace(loaded, source=copy.deepcopy(loaded.source))
    return replace(task, expert=AgentExpert(loaded.name, agent_for(loaded, task, (), seed)))


@contextlib.contextmanager
def _opened(path: Path, task: str | None = None) -> Iterator[Dataset]:
    """One of ours, with its checksums checked. One of Minari's is imported for as long as it is needed.

    To demonstrate a `task`, Minari's episodes must replay in it. To train, the spaces that it recorded are enough.
    """
    if (path / "manifest.json").exists() or not any(path.glob("data/metadata.json")):
        yield Dataset(path).verify()
        return
    from unseen.in_context.minari_format import import_dataset, recorded_environment  # Minari is slow to import.

    name, observations, actions = recorded_environment(path)
    lookup: Callable[[str], Task] = task_named
    if task is None and name and not name.startswith("MiniHack-"):
        (recorded := RecordedTask(name, observations=observations, actions=actions)).check()
        lookup = {without_module(name): recorded}.__getitem__
    with tempfile.TemporaryDirectory() as folder:
        dataset = import_dataset(path, Path(folder, "imported"), lookup, task)
        if inexact := dataset.origin.get("inexact"):
            raise UnseenError(f"{path} is not of this task: {inexact} To use it all the same, run `unseen import`.")
        yield dataset


def _training_sets(origin: dict[str, Any]) -> list[Any]:
    return [*origin.get("earlier", []), *filter(None, [origin.get("dataset")])]


def _note_if_seen(origin: dict[str, Any], task: str, levels: Sequence[int]) -> None:
    for training_set in _training_sets(origin):
        match training_set:
            case {"parts": list(parts)}:
                used = training_set.get("levels")  # A run may take only the first levels of each dataset.
            case whole:
                parts, used = [whole], None
        for part in parts:
            match part:
                case {"params": {"tasks": list(tasks), "levels": [int(first), int(end)]}}:
                    end = min(end, used) if isinstance(used, int) else end
                    is_of_task = short_name(task) in (short_name(str(each)) for each in tasks)
                    if is_of_task and any(first <= level < end for level in levels):
                        _note(f"this model was trained on levels {first}:{end} of {task}.")


def _note(text: str) -> None:
    print(f"unseen: note: {text}", file=sys.stderr)


def _is_model(value: object) -> "TypeGuard[Policy]":
    """It imports no PyTorch, which a script does not need."""
    module = sys.modules.get("unseen.in_context.model")
    return module is not None and isinstance(value, module.Policy)


def _network(name: str, given: object) -> type | None:
    from torch import nn

    made = load_class(given, "forward") if isinstance(given, str) else given
    if made is None or (isinstance(made, type) and issubclass(made, nn.Module)):
        return made
    found = "an instance" if isinstance(made, nn.Module) else repr(given)
    raise UnseenError(f'{name} should be a subclass of torch.nn.Module, or "FILE.py:CLASS", not {found}.')


def _checkpoint(path: Path) -> Path:
    return path.parent if path.name in ("config.json", "model.safetensors") else path


def _task(name: object) -> Task:
    if not isinstance(name, str | os.PathLike):
        raise UnseenError(f"task should be a task's id or the path of a .des file, not {name!r}.")
    return task_named(os.fspath(name))


def _path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UnseenError(f"{name} should be a folder's path, not {value!r}.")
    return Path(value).expanduser()


def _one_or_more(name: str, given: object) -> list[Any]:
    if not (listed := list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]):
        raise UnseenError(f"{name} should list one or more, and is empty.")
    return listed


def _ranges(numbers: Sequence[int]) -> Iterator[range]:
    """Rising numbers, as runs with no gap."""
    for _, run in itertools.groupby(enumerate(numbers), lambda each: each[1] - each[0]):
        members = [number for _, number in run]
        yield range(members[0], members[-1] + 1)


def _check_sticky(sticky: object) -> None:
    if not (isinstance(sticky, Real) and 0 <= float(sticky) <= 1):
        raise UnseenError(f"sticky should be a probability from 0 to 1, not {sticky!r}.")


def _repeats(name: str, value: Any, least: int) -> int:
    if (count := _whole_number(name, value, least)) > MOST_REPEATS:
        raise UnseenError(f"{name}: {count:,} is more than {MOST_REPEATS:,}, the limit.")
    return count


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
