"""One Procgen game: its C interface, and stepping below that.

The interface draws every frame, and makes a new level after every death. A planner needs neither, and a player
wants the episode's last frame. The offsets here hold for the one library that `wheel` pins by its checksum;
a test plays every game both ways.
"""

import ctypes
import os
import struct
import weakref
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char, c_float, c_int, c_void_p
from typing import Any, NamedTuple

import numpy as np

from unseen.envs.procgen import wheel
from unseen.envs.procgen.games import ACTIONS, FRAME

_MAX_STATE = 2**20
_BYTES, _INTEGERS = 1, 2  # The types that an option may have.


class _Option(Structure):
    _fields_ = [("name", c_char * 128), ("dtype", c_int), ("count", c_int), ("data", c_void_p)]


class _Options(Structure):
    _fields_ = [("items", POINTER(_Option)), ("count", c_int)]


class Libenv:
    """The C interface, for one game on the calling thread.

    When an episode ends, it starts the level again at once: `frame` is then the next episode's first.
    """

    def __init__(self, game: str, level: int) -> None:
        self._library = library = wheel.library()
        numbers = {"num_levels": 1, "start_level": level, "num_actions": ACTIONS, "rand_seed": 0}
        numbers |= {"num_threads": 0, "distribution_mode": 0}  # No threads, and easy mode.
        texts = {"env_name": game.encode(), "resource_root": os.fsencode(wheel.assets()), "center_agent": b"\1"}
        values = {name: np.array([number], np.int32) for name, number in numbers.items()}
        values |= {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}
        items = (_Option * len(values))(
            *(
                _Option(k.encode(), _BYTES if k in texts else _INTEGERS, v.size, v.ctypes.data)
                for k, v in values.items()
            )
        )
        library.libenv_make.restype = c_void_p
        self.handle = c_void_p(library.libenv_make(1, _Options(items, len(items))))
        weakref.finalize(self, library.libenv_close, self.handle)
        self.frame = np.zeros(FRAME, np.uint8)
        self._reward, self._ended = np.zeros(1, np.float32), np.zeros(1, np.uint8)
        self._action, self._info = np.zeros(1, np.int32), np.zeros((3, 1), np.int32)
        lists = [_addresses(*arrays) for arrays in ([self.frame], self._info, [self._action])]
        buffers = _addresses(lists[0], self._reward, self._ended, *lists[1:])
        library.libenv_set_buffers(self.handle, c_void_p(buffers.ctypes.data))
        self._state = ctypes.create_string_buffer(_MAX_STATE)

    def act(self, action: int) -> tuple[float, bool]:
        """The reward, and whether the episode ended. Action −1 ends it."""
        self._action[0] = action
        self._library.libenv_act(self.handle)
        return float(self._reward[0]), bool(self._ended[0])

    def save(self) -> bytes:
        return ctypes.string_at(self._state, self._library.get_state(self.handle, 0, self._state, _MAX_STATE))


def _addresses(*arrays: np.ndarray) -> np.ndarray:
    return np.array([array.ctypes.data for array in arrays], np.uintp)


_FIRST_GAME = 0x58  # In a VecGame.
_LEVELS, _RNG, _STEP, _TIME, _ENTITIES = 0x60, 0x1400, 0x2790, 0x67C0, 0x6830  # In a Game.
_OBSERVE, _ADVANCE, _DESERIALIZE = 2, 5, 8  # In a Game's table of virtual methods.
_RNG_BYTES, _ENTITY_BYTES = 5000, 124
_NO_RNG = struct.pack("ii", 1, 0)


class Entity(Structure):
    _fields_ = [
        *((name, c_float) for name in ("x", "y", "vx", "vy", "rx", "ry")),
        ("kind", c_int),
        ("_", c_int * 5),
        ("rotation", c_float),
    ]


class _Step(Structure):
    _fields_ = [("reward", c_float), ("over", c_bool), ("won", c_bool), ("action", c_int), ("limit", c_int)]


class _Reader(Structure):
    _fields_ = [("data", ctypes.c_char_p), ("offset", ctypes.c_size_t), ("length", ctypes.c_size_t)]


class Snapshot(NamedTuple):
    state: bytes  # Procgen's own, less its three random generators, which it would take long to read as text.
    rng: bytes  # The one of them that play uses.
    grid_at: int


class Engine:
    def __init__(self, game: str) -> None:
        self.game, self._libenv = game, Libenv(game, 0)
        self._address = _pointer(_pointer((self._libenv.handle.value or 0) + _FIRST_GAME))
        self._step, self._time = _Step.from_address(self._address + _STEP), c_int.from_address(self._address + _TIME)
        self._entities = (ctypes.c_size_t * 2).from_address(self._address + _ENTITIES)
        self._observe, self._advance = self._method(_OBSERVE), self._method(_ADVANCE)
        self._deserialize = self._method(_DESERIALIZE, c_void_p)
        self._fresh = self.save()

    def start(self, level: int) -> None:
        self.restore(self._fresh)  # A few variables outlive a level.
        (c_int * 2).from_address(self._address + _LEVELS)[:] = [level, level + 1]
        self._libenv.act(-1)
        self._step.over = self._step.won = False

    def step(self, action: int, times: int = 1) -> float:
        """The reward for holding `action`, until the episode ends at the latest."""
        step, time, earned = self._step, self._time, 0.0
        for _ in range(times):
            time.value += 1
            step.reward, step.action = 0.0, action
            self._advance(self._address)
            earned += step.reward
            if step.over:
                break
        return earned

    def frame(self) -> np.ndarray:
        self._observe(self._address)
        return self._libenv.frame.copy()

    @property
    def over(self) -> bool:
        """By a win or a death. The step limit is the caller's to keep."""
        return self._step.over

    @property
    def won(self) -> bool:
        return self._step.won

    @property
    def time(self) -> int:
        return self._time.value

    @property
    def last_action(self) -> int:
        return self._step.action

    @property
    def step_limit(self) -> int:
        return self._step.limit

    @property
    def player(self) -> Entity:
        return Entity.from_address(_pointer(self._address + _ENTITIES - 16))

    @property
    def entity_count(self) -> int:
        return (self._entities[1] - self._entities[0]) // 16

    def entities(self) -> list[Entity]:
        """They are views of the game's memory, and hold until its next step or restore."""
        return [Entity.from_address(_pointer(at)) for at in range(self._entities[0], self._entities[1], 16)]

    def save(self) -> Snapshot:
        state, at, kept = self._libenv.save(), 0, []
        # Before each generator: the options; nothing; and the step, the entities and the world's settings.
        for before in (76 + len(self.game), 0, 144 + self.entity_count * _ENTITY_BYTES):
            kept += [state[at : at + before], _NO_RNG]
            at += before + 8 + int.from_bytes(state[at + before + 4 : at + before + 8], "little")
        head = b"".join(kept)
        return Snapshot(head + state[at:], ctypes.string_at(self._address + _RNG, _RNG_BYTES), len(head) + 36)

    def restore(self, snapshot: Snapshot) -> None:
        self._deserialize(self._address, ctypes.byref(_Reader(snapshot.state, 0, len(snapshot.state))))
        ctypes.memmove(self._address + _RNG, snapshot.rng, _RNG_BYTES)

    def _method(self, slot: int, *arguments: Any) -> Any:
        return CFUNCTYPE(None, c_void_p, *arguments)(_pointer(_pointer(self._address) + 8 * slot))


def grid_of(snapshot: Snapshot) -> np.ndarray:
    """What fills each cell, as [y, x]."""
    width, height = struct.unpack_from("ii", snapshot.state, snapshot.grid_at)
    return np.frombuffer(snapshot.state, np.int32, width * height, snapshot.grid_at + 12).reshape(height, width)


def _pointer(address: int) -> int:
    return c_void_p.from_address(address).value or 0
