"""MiniHack's own task classes, mended so that they can be seeded. Only this file knows their insides."""

import functools
import shutil
import subprocess
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from unseen.config.custom import is_level
from unseen.config.seeds import derive_seed
from unseen.envs.level_files import STEP_LIMIT, read_level
from unseen.errors import UnseenError

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")
    from minihack import base
    from minihack.envs.minigrid import MiniGridHack
    from nle.env.tasks import NetHackStaircase
    from nle.nethack import NLE_BL_TIME

OBSERVED = ("glyphs", "chars", "colors", "blstats", "message")
ABORTED, SUCCESSFUL = NetHackStaircase.StepStatus.ABORTED, NetHackStaircase.StepStatus.TASK_SUCCESSFUL


@functools.cache
def task_ids() -> tuple[str, ...]:
    """Every MiniHack task but the templates that need a level file, and Boxoban, which needs a download."""
    names = (name for name in gym.registry if name.startswith("MiniHack-"))
    return tuple(name for name in names if "Custom" not in name and "Boxoban" not in name)


def build_game(task: str) -> Any:
    spec = gym.spec("MiniHack-Navigation-Custom-v0" if is_level(task) else task)
    kwargs = dict(spec.kwargs)
    if is_level(task):
        kwargs |= {"des_file": read_level(task), "max_episode_steps": STEP_LIMIT}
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
        library = home / "lib"
        if not library.exists():
            shutil.copytree(base.LIB_DIR, library, copy_function=shutil.copyfile)
        (home / "mylevel.des").write_text(text, encoding="utf-8")
        _run_tool(library, "lev_comp", "../mylevel.des")
        _run_tool(library, "dlb", "cf", "nhdat", *sorted(path.name for path in library.iterdir()))
        (library / "nhdat").replace(home / "nhdat")
        self._compiled = text


def _run_tool(folder: Path, tool: str, *arguments: str) -> None:
    command = [str(Path(base.HACKDIR) / tool), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = (done.stderr or done.stdout).replace("../mylevel.des: ", "").strip()
        raise UnseenError(f"NetHack's {tool} could not build the level: {said[:500]}")
