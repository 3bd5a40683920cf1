"""A MiniHack task, or a user's own `.des` level, as a Gymnasium environment whose levels are numbered.

MiniHack's task classes are patched here so that they can be seeded. Only this file knows their insides.
"""

import functools
import itertools
import re
import shutil
import subprocess
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from unseen.config.custom import is_level, locate
from unseen.config.seeds import derive_seed
from unseen.errors import UnseenError, suggest

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")
    from minihack import base
    from minihack.envs.minigrid import MiniGridHack
    from nle.env.tasks import NetHackStaircase
    from nle.nethack import NLE_BL_DLEVEL, NLE_BL_DNUM, NLE_BL_TIME

OBSERVED = ("glyphs", "chars", "colors", "blstats", "message")
ABORTED, SUCCESSFUL = NetHackStaircase.StepStatus.ABORTED, NetHackStaircase.StepStatus.TASK_SUCCESSFUL
DEATH = NetHackStaircase.StepStatus.DEATH
_BUMPS = (b"It's a wall.\0", b"It's solid stone.\0")

STEP_LIMIT = 400  # Of a user's level. It is Labyrinth-Small's.
_MAX_BYTES, _MAX_DEPTH = 100_000, 12
_HEADER = re.compile(r'^([ \t]*(?:MAZE|LEVEL)[ \t]*:[ \t]*)"[^"\n]*"', re.MULTILINE)

Observation = dict[str, np.ndarray]


@functools.cache
def task_ids() -> tuple[str, ...]:
    """Every MiniHack task but the templates that need a level file, and Boxoban, which needs a download."""
    names = (name for name in gym.registry if name.startswith("MiniHack-"))
    return tuple(name for name in names if "Custom" not in name and "Boxoban" not in name)


def check_task(task: str) -> None:
    """Raise unless it is one of MiniHack's or a sound level file, and say which task was probably meant."""
    if is_level(task):
        read_level(task)
    elif task not in task_ids():
        hint = suggest(task if "minihack" in task.lower() else f"MiniHack-{task}-v0", task_ids())
        raise UnseenError(f"unknown task '{task}' of MiniHack. {hint}")


def build_game(task: str, **options: Any) -> Any:
    """`options` are MiniHack's, with a `des_file`, for a task that is neither one of its own nor a file."""
    if not options:
        check_task(task)
    options = {"des_file": read_level(task)} if is_level(task) else options
    spec = gym.spec("MiniHack-Navigation-Custom-v0" if options else task)
    kwargs = dict(spec.kwargs)
    if options:
        kwargs |= options | {"max_episode_steps": STEP_LIMIT}
    elif "Crossing" in task:
        # MiniHack passes a width and a height, which MiniGrid's crossings refuse.
        name = kwargs["env_name"]
        kwargs["env_name"] = EnvSpec(name, lambda **size: gym.make(name).unwrapped)
    task_class: Any = load_env_creator(str(spec.entry_point))
    game_class = type("Game", (_Seeded, task_class, _Lean), {"_usual_rules": _has_usual_rules(task_class)})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is out of date")  # MiniHack's choice of MiniGrid version.
        try:
            return game_class(observation_keys=OBSERVED, fix_moon_phase=True, **kwargs)
        except UnseenError as error:
            raise UnseenError(f"{task}: {error}") from None


def _has_usual_rules(task_class: type) -> bool:
    names = "step", "_reward_fn", "_is_episode_end"
    return all(getattr(task_class, name) is getattr(base.MiniHack, name) for name in names)


class _Lean(NetHackStaircase):
    """Sits between MiniHack and NLE, so that NLE fills only the buffers that are read."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if self.reward_manager is not None:  # Its events may read any buffer.
            super().__init__(*args, **kwargs)
            return
        super().__init__(*args, observation_keys=OBSERVED, **kwargs)
        self._observation_keys.append("screen_descriptions")  # MiniHack looks up its index.

    def _quit_game(self, observation: Any, done: bool) -> None:
        """Quitting would blank the last observation, and a reset ends the game anyway."""


class _Seeded(base.MiniHack):
    """Sits above the task's class, and starts numbered levels."""

    _usual_rules: bool
    _compiled: str | None = None
    _grid_level: int | None = None

    def start_level(self, level: int) -> dict[str, np.ndarray]:
        seed = derive_seed("level", level)
        if isinstance(self, MiniGridHack) and level != self._grid_level:
            self.minigrid_env.unwrapped.np_random = np.random.default_rng(seed)
            self.update(self.get_env_desc())
            self._grid_level = level
        # The base class's methods: the MiniGrid ports' `seed` raises, and their `reset` redraws the map.
        base.MiniHack.seed(self, seed, seed, reseed=False)
        return base.MiniHack.reset(self)[0]

    def play(self, action: int) -> tuple[dict[str, np.ndarray], float, bool, int]:
        """The observation, reward, end and end status of `step`. Most tasks only look for the stairs, and for those
        it leaves out the copies and the bookkeeping, which take longer than NetHack's own turn.
        """
        if self.reward_manager is not None or not self._usual_rules or self.penalty_mode != "constant":
            observation, reward, done, _, info = self.step(action)
            return observation, reward, done, info["end_status"]
        before = self.last_observation[self._blstats_index].item(NLE_BL_TIME)
        buffers, died = self.nethack.step(self.actions[action])
        if not self._allow_all_modes or buffers[self._program_state_index][0] == 1:
            buffers, died = self._perform_known_steps(buffers, died)
        self._steps += 1
        status = self._get_end_status(buffers, died)
        turns = buffers[self._blstats_index].item(NLE_BL_TIME) - before
        reward = self.reward_win if status == SUCCESSFUL else self.reward_lose if status else 0
        reward += (0 if turns else self.penalty_step) + turns * self.penalty_time
        return dict(zip(OBSERVED, buffers, strict=False)), float(reward), bool(status), status

    def skip_step(self) -> bool:
        """Count a step without playing it, unless the step limit or a task's own events could end the episode."""
        allowed = self.reward_manager is None and self._steps + 2 < self._max_episode_steps
        self._steps += allowed
        return allowed

    def _patch_nhdat(self, des_file: str) -> None:
        """Compile a level. MiniHack's script ignores failures, and fails in a path with a space."""
        text = (Path(base.PATH_DAT_DIR) / des_file).read_text() if des_file.endswith(".des") else des_file
        if text == self._compiled:
            return
        home = Path(self.nethack._vardir)
        if not (library := home / "lib").exists():
            shutil.copytree(base.LIB_DIR, library, copy_function=shutil.copyfile)
            _run_tool(library, "dlb", "cf", "nhdat", *sorted(path.name for path in library.iterdir()))
            (library / "nhdat").replace(home / "nhdat")
        (home / "mylevel.des").write_text(text, encoding="utf-8")
        _run_tool(home, "lev_comp", "mylevel.des")  # NetHack looks beside its archive for what that lacks.
        self._compiled = text


def _run_tool(folder: Path, tool: str, *arguments: str) -> None:
    command = [str(Path(base.HACKDIR) / tool), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = (done.stderr or done.stdout).replace("mylevel.des: ", "").strip()
        raise UnseenError(f"NetHack's {tool} could not build the level: {said[:500]}")


class MiniHackEnv(gym.Env[Observation, Any]):
    """Shows what a player sees: the map, the status line and the message."""

    def __init__(self, task: str, **options: Any) -> None:
        self._game = build_game(task, **options)
        self._running = False
        self._level, self._floor = 0, (0, 0)
        # A bump changes nothing, and a lost agent does little else. So each is played once between two moves.
        self._bumps: dict[int, tuple[Observation, float]] = {}
        self.keys: tuple[int, ...] = tuple(int(key) for key in self._game.actions)
        self.step_limit: int = self._game._max_episode_steps
        self.action_space = gym.spaces.Discrete(len(self.keys))
        self.observation_space = gym.spaces.Dict({key: self._game.observation_space[key] for key in OBSERVED})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise UnseenError(f"a level is a whole number from 0 up, not {seed!r}.")
        super().reset(seed=None if seed is None else int(seed))
        level = int(self.np_random.integers(2**31) if seed is None else seed)
        observation = self._game.start_level(level)
        self._running = True
        self._bumps.clear()
        self._level, self._floor = level, _floor_of(observation)
        return _copy(observation), {"level": level, "success": False}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("Call reset() before step(), and after an episode ends.")
        if action in self._bumps and self._game.skip_step():
            observation, reward = self._bumps[action]
            return _copy(observation), reward, False, False, {"level": self._level, "success": False}
        observation, reward, done, status = self._game.play(action)
        if _floor_of(observation) != self._floor and observation["blstats"].item(NLE_BL_DLEVEL):
            # A trap door, a hole or a level teleporter leads to plain NetHack, whose stairs are not the task's.
            reward, done, status = self._game.reward_lose, True, DEATH
        self._running = not done
        if observation["message"].tobytes().startswith(_BUMPS):
            self._bumps[action] = _copy(observation), reward
        else:
            self._bumps.clear()
        # NLE reports the step limit as a termination.
        truncated = status == ABORTED
        # MiniHack calls any ending event a success, even Memento's trap, which costs 1.
        success = status == SUCCESSFUL and reward > 0
        return _copy(observation), reward, done and not truncated, truncated, {"level": self._level, "success": success}

    def close(self) -> None:
        self._game.close()


def _floor_of(observation: Observation) -> tuple[int, int]:
    return observation["blstats"].item(NLE_BL_DNUM), observation["blstats"].item(NLE_BL_DLEVEL)


def _copy(observation: Observation) -> Observation:
    """NLE writes each step into the same buffers."""
    return {key: observation[key].copy() for key in OBSERVED}


def read_level(name: str) -> str:
    """The text that NetHack's compiler needs, however the file was saved, and whatever it calls its level."""
    if not re.fullmatch(r"\w[\w .-]*", Path(name).stem) or name.startswith(("=", "+", "-", "@")):
        raise UnseenError(f"{name}: a level's name goes into tables, so it has only letters, digits, spaces and _.-")
    if not (path := locate(name)).is_file():
        raise UnseenError(f"{path} is not a file.")
    if path.stat().st_size > _MAX_BYTES:
        raise UnseenError(f"{path} is larger than {_MAX_BYTES:,} bytes, the limit for a level.")
    try:
        text = path.read_text(encoding="utf-8-sig")  # Any line end becomes a newline.
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UnseenError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    text = "\n".join(line.rstrip() for line in text.split("\n"))  # The compiler pads a map's short rows with rock.
    code = re.sub(r"^[ \t]*MAP\b.*?^[ \t]*ENDMAP|\"[^\"\n]*\"|'.'|#[^\n]*", "", text, flags=re.MULTILINE | re.DOTALL)
    if max(itertools.accumulate((each in "{(") - (each in "})") for each in code), default=0) > _MAX_DEPTH:
        raise UnseenError(f"{path} is nested deeper than {_MAX_DEPTH} brackets, the limit for a level.")
    text, headers = _HEADER.subn(r'\1"mylevel"', text)  # MiniHack starts any other name as plain NetHack.
    if headers != 1 or len(re.findall(r"\b(?:MAZE|LEVEL)\s*:", code)) != 1:
        raise UnseenError(f"{path} should hold one level, whose first line is like: MAZE: \"mine\", ' ' (in capitals).")
    if not re.search(r"\bSTAIR\s*:.*\bdown\b", code, re.DOTALL | re.IGNORECASE):
        raise UnseenError(f"{path} has no stairs down, and only they win a level. Add a line like: STAIR: random, down")
    return text + "\n"
