"""Recording an expert at play, in MiniHack or Procgen: cleanly, or pushed off its way."""

import functools
import re
from typing import Protocol

import gymnasium as gym
import numpy as np

from unseen.config.custom import load_class
from unseen.config.seeds import derive_seed, generator
from unseen.envs.minihack_env import Observation
from unseen.envs.procgen.games import is_procgen
from unseen.envs.rules.catalogue import is_rule
from unseen.envs.tasks import make_navigation
from unseen.errors import UnseenError
from unseen.in_context.custom_player import custom_player
from unseen.in_context.episodes import DIGITS, Episode, opposite, state_of
from unseen.in_context.expert import PLANNER, Expert, ExpertSpec
from unseen.in_context.procgen.expert import Planner
from unseen.in_context.rules.expert import RuleExpert

_DETOUR_RATE = 0.12  # The chance that a detour starts at a step.
_LONGEST_DETOUR = 4
_FAILURES = 20  # In a row, after which a level is given up.
# The tasks that cannot be won by walking: they need a key, a kick, or something picked up and used.
_BEYOND_WALKING = re.compile(
    r"MiniHack-(KeyRoom|LockedDoor|MultiRoom-N\d+-(Locked|Extreme)|Eat|Pray|Sink|Wield|Wear|PutOn|Zap|Read|WoD|Levitate"
    r"|Freeze|LavaCross|Quest)-"
)
_OTHER_WAYS = (
    "To bring demonstrations, record a class of your own with `unseen collect --expert FILE.py:CLASS`, or a Minari "
    "dataset with `unseen import`, and give the result to `unseen evaluate --dataset`. Or play with `--shots 0`."
)


class UnsolvedError(UnseenError):
    """The expert cannot demonstrate a level."""


class Advisor(Protocol):
    """An expert in one episode."""

    @property
    def gave_up(self) -> bool: ...

    def act(self, observation: Observation) -> int: ...


class _UsersExpert:
    gave_up = False

    def __init__(self, source: str, task: str, rng: np.random.Generator) -> None:
        self._player = custom_player(_class_of(source), task, (), rng)

    def act(self, observation: Observation) -> int:
        return self._player(observation)


@functools.cache
def _class_of(source: str) -> type:
    return load_class(source, "act")


def require_planner(task: str) -> None:
    """Say at once if the planner cannot demonstrate any level of a task."""
    if _BEYOND_WALKING.match(task):
        raise UnseenError(f"our planner only walks, and {task} needs more actions than the eight moves. {_OTHER_WAYS}")


def advisor_for(expert: ExpertSpec, env: gym.Env, rng: np.random.Generator) -> Advisor:
    """A learned expert, or Procgen's planner, for the episode that `env` is about to play."""
    if not expert.folder:
        return Planner(env.get_wrapper_attr("engine"))
    from unseen.in_context.learned_experts import Learned  # It needs torch.

    return Learned(expert, rng)


def record(
    env: gym.Env,
    task: str,
    level: int,
    episode: int,
    detours: bool = False,
    expert: ExpertSpec = PLANNER,
    step_limit: int | None = None,
) -> Episode:
    """One episode. Each step keeps the state in which its action was chosen, so the state after the last is not stored.

    With `detours`, MiniHack's planner plays and strays at times, and each step keeps its advice as the label.
    """
    observation, info = env.reset(seed=level, options={"episode": episode})
    advisor: Advisor
    if expert.source:
        advisor = _UsersExpert(expert.source, task, generator("advice", level, episode))
    elif is_procgen(task) or (expert.folder and not detours):
        advisor = advisor_for(expert, env, generator("advice", level, episode))
    elif is_rule(task):
        advisor, detours = RuleExpert(task), False
    else:
        require_planner(task)
        advisor = planner = Expert(level)
    rng = generator("detours", level, episode)
    way_back: list[int] = []
    rows, straying, retrace, ended = [], 0, False, False
    while not ended:
        action = label = advisor.act(observation)
        if detours and not straying and not way_back and rng.random() < _DETOUR_RATE:
            # Half of the detours come back the way they went, as from a dead end.
            straying, retrace = int(rng.integers(1, _LONGEST_DETOUR + 1)), rng.random() < 0.5
        if straying:
            straying -= 1
            action = int(rng.choice(planner.safe_moves() or [label]))
            way_back += [opposite(action)] * retrace
        elif way_back:
            action = way_back.pop()
        state = state_of(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        rows.append(dict(state, action=action, executed=info["executed_action"], label=label, reward=reward))
        ended = terminated or truncated or advisor.gave_up or len(rows) == step_limit
    return Episode.of_rows(task, level, info["success"], rows, detours)


def relive(task: str, level: int, executed: str, chosen: str) -> Episode:
    """An episode that was played, from the digits of the actions that the game received and the player chose."""
    with make_navigation(task, 0.0) as env:
        (observation, info), rows = env.reset(seed=level), []
        for done, action in zip(map(DIGITS.index, executed), map(DIGITS.index, chosen), strict=True):
            state = state_of(observation)
            observation, reward, _, _, info = env.step(done)
            rows.append(dict(state, action=action, executed=done, label=action, reward=reward))
    return Episode.of_rows(task, level, info["success"], rows)


def demonstrate(
    env: gym.Env,
    task: str,
    level: int,
    count: int,
    seed: int,
    detours: bool = False,
    expert: ExpertSpec = PLANNER,
    step_limit: int | None = None,
) -> list[Episode]:
    """`count` episodes, whose sticky actions are drawn apart from those of any agent.

    In MiniHack all are successful. In Procgen, one that earns nothing is tried once more, and stays if that fails too.
    """
    attempt_at = functools.partial(record, env, task, level, detours=detours, expert=expert, step_limit=step_limit)
    shown: list[Episode] = []
    if is_procgen(task):
        for number in range(count):
            first = attempt_at(derive_seed("demonstration", seed, number, 0))
            shown.append(first if first.is_worth_keeping else attempt_at(derive_seed("demonstration", seed, number, 1)))
        return shown
    attempt = failures = 0
    while len(shown) < count:
        episode = attempt_at(derive_seed("demonstration", seed, attempt))
        shown += [episode] * episode.success
        attempt, failures = attempt + 1, 0 if episode.success else failures + 1
        if failures == _FAILURES:
            raise UnsolvedError(
                f"the expert solved level {level} of {task} {len(shown)} times in {attempt} tries, "
                f"and {count} successes are needed. Use other levels. {_OTHER_WAYS}"
            )
    return shown
