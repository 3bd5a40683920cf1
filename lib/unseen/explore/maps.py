"""A MiniHack episode as its player saw it, and the picture and legend of that map."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from nle import nethack
from PIL import Image, ImageColor, ImageDraw, ImageFont

from unseen.analysis.player import Key
from unseen.envs import make
from unseen.in_context.episodes import actions_in
from unseen.in_context.minihack.states import DARK_FLOOR, FLOOR, MOVES, OPEN_DOORS, STAIRS_DOWN, STAIRS_UP, STONE, WALLS

_WATER, _LAVA = STONE + 32, STONE + 34
_BOULDER = next(
    nethack.GLYPH_OBJ_OFF + index
    for index in range(nethack.NUM_OBJECTS)
    if nethack.OBJ_NAME(nethack.objclass(index)) == "boulder"
)
_TERRAIN: dict[Key, Iterable[int]] = {  # The glyphs that each key stands for.
    Key("not seen", "#ffffff"): [STONE],
    Key("wall", "#55585e"): WALLS[1:],
    Key("floor", "#dcdee2"): [STONE + 12, FLOOR, DARK_FLOOR, STAIRS_UP],  # The first is a doorway.
    Key("corridor", "#c4bba8"): [STONE + 21, STONE + 22],
    Key("open door", "#f5dca0"): OPEN_DOORS,
    Key("shut door", "#e69f00"): [STONE + 15, STONE + 16],
    Key("water", "#a6d5f2"): [_WATER, STONE + 41],
    Key("lava", "#d55e00"): [_LAVA],
    Key("boulder", "#8c6d46"): [_BOULDER],
    Key("stairs down", "#009e73"): [STAIRS_DOWN],
}
_KEYS = {glyph: key for key, glyphs in _TERRAIN.items() for glyph in glyphs}
_MONSTER, _THINGS = "#cc79a7", ("#f0e442", "#56b4e9", "#bbcc33", "#ee8866", "#aa99ee", "#44ddcc")
_GREYS = 8  # The first colours of a picture run from white to black, so that its text can be smooth.


class Replay:
    """An episode in the real game. `maps` and `places` have an entry for the start, and one for each step."""

    def __init__(self, task: str, level: int, first: dict[str, np.ndarray]) -> None:
        self.task, self.level, self.reward = task, level, 0.0
        self.ending = ""  # Or how it ended: solved, died, failed or timed out.
        self.maps: list[np.ndarray] = []  # Each is (21, 79) glyphs, without the player's.
        self.actions: list[int] = []
        self._places: list[tuple[int, int]] = []
        self._depth = first["blstats"][nethack.NLE_BL_DLEVEL]
        self._see(first)

    def __len__(self) -> int:
        return len(self.maps) - 1

    @property
    def places(self) -> np.ndarray:
        """(steps + 1, 2): x and y."""
        return np.array(self._places)

    @property
    def success(self) -> bool:
        return self.ending == "solved"

    def add(self, action: int, result: tuple[Any, ...]) -> None:
        """`result` is what the environment's `step` gave for `action`."""
        observation, reward, terminated, truncated, info = result
        self.reward += float(reward)
        self.actions.append(action)
        self.ending = "solved" if info["success"] else "failed" if terminated else "timed out" if truncated else ""
        if (depth := observation["blstats"][nethack.NLE_BL_DLEVEL]) == self._depth:
            self._see(observation)
            return
        # Death blanks the screen, and a trap door shows another level. The last map stays.
        (x, y), (dx, dy) = self._places[-1], MOVES[action] if action < len(MOVES) else (0, 0)
        fell = np.isin(self.maps[-1][y + dy : y + dy + 1, x + dx : x + dx + 1], (_WATER, _LAVA)).any()
        self._places.append((x + dx, y + dy) if fell else (x, y))
        self.maps.append(self.maps[-1])
        self.ending = "died" if self.ending == "failed" and not depth else self.ending

    def _see(self, observation: dict[str, np.ndarray]) -> None:
        """The player hides its own cell, so that cell keeps what was last seen there."""
        glyphs, (x, y) = observation["glyphs"].copy(), observation["blstats"][:2].tolist()
        before = int(self.maps[-1][y, x]) if self.maps else STONE
        moved_away = before in (STONE, _BOULDER) or nethack.glyph_is_monster(before)
        glyphs[y, x] = FLOOR if moved_away else before
        self.maps.append(glyphs)
        self._places.append((x, y))


def replay(task: str, level: int, executed: str | Iterable[int]) -> Replay:
    """Play an episode again, from the actions that the game received, or from their digits."""
    with make(task) as env:
        episode = Replay(task, level, env.reset(seed=level)[0])
        for action in actions_in(executed) if isinstance(executed, str) else map(int, executed):
            episode.add(action, env.step(action))
    return episode


class Scene:
    """The part of a level that any of its episodes saw. The stairs are drawn throughout, if any of them saw them."""

    def __init__(self, episodes: Sequence[Replay]) -> None:
        maps = np.concatenate([each.maps for each in episodes])
        rows, columns = np.nonzero((maps != STONE).any(axis=0))
        self.corner = np.array([columns.min(), rows.min()])
        self.size = int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1  # Cells across and down.
        self._window = slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)
        self._stairs = (maps == STAIRS_DOWN).any(axis=0)
        self.hides_stairs = bool((maps[:, self._stairs] == STONE).any())
        self.glyphs: set[int] = set(np.unique(maps[:, *self._window]).tolist())

    def cells(self, episode: Replay, step: int) -> np.ndarray:
        glyphs = episode.maps[step]
        return np.where(self._stairs & np.isin(glyphs, (STONE, FLOOR)), STAIRS_DOWN, glyphs)[self._window]


class Painter:
    """Draws scenes in one palette, so that each colour is exactly the legend's. A cell is `cell` pixels wide."""

    def __init__(self, scenes: Iterable[Scene], cell: int) -> None:
        glyphs = sorted(set().union(*(each.glyphs for each in scenes)))
        things = _keys_of([glyph for glyph in glyphs if glyph not in _KEYS])
        terrain = [key for key in _TERRAIN if any(_KEYS.get(glyph) == key for glyph in glyphs)]
        self.legend, self.cell = list(dict.fromkeys([*terrain, *things.values()])), cell
        self._palette = [(255 - 255 * grey // (_GREYS - 1),) * 3 for grey in range(_GREYS)]
        self._glyphs = np.array(glyphs)
        self._tiles = np.array([self._tile((_KEYS | things)[glyph]) for glyph in glyphs])

    def draw(self, scene: Scene, episode: Replay, step: int, colour: str) -> Image.Image:
        """The map after `step` steps, with the player as a disc at the end of its trail."""
        tiles = self._tiles[np.searchsorted(self._glyphs, scene.cells(episode, step))]  # (rows, columns, cell, cell)
        image = Image.fromarray(np.hstack(list(np.hstack(list(tiles)))))
        pen, trail = ImageDraw.Draw(image), self.centres(scene, episode.places[: step + 1])
        pen.line([*trail[0].tolist(), *trail.ravel().tolist()], self._ink(colour), 2)
        pen.circle(trail[-1].tolist(), 0.3 * self.cell, self._ink(colour), outline=0)
        return self.coloured(image)

    def centres(self, scene: Scene, places: np.ndarray) -> np.ndarray:
        return (places - scene.corner) * self.cell + self.cell // 2

    def coloured(self, image: Image.Image) -> Image.Image:
        """An image of indices, with the palette as it is now."""
        image.putpalette(list(itertools.chain(*self._palette)))
        return image

    def text(self, lines: str, size: tuple[int, int]) -> Image.Image:
        image = Image.new("L", size)
        ImageDraw.Draw(image).text((0, 4), lines, _GREYS - 1, ImageFont.load_default(13))
        return self.coloured(image)

    def _ink(self, colour: str) -> int:
        if (rgb := ImageColor.getrgb(colour)[:3]) not in self._palette:
            self._palette.append(rgb)
        return self._palette.index(rgb)

    def _tile(self, key: Key) -> np.ndarray:
        image = Image.new("L", (self.cell, self.cell), self._ink(key.colour))
        pen = ImageDraw.Draw(image)
        pen.fontmode = "1"  # Smoothing would mix the palette's indices.
        pen.text((self.cell / 2,) * 2, key.letter, _GREYS - 1, ImageFont.load_default(self.cell - 2), "mm")
        return np.asarray(image)


def _keys_of(things: Iterable[int]) -> dict[int, Key]:
    """Monsters, objects and rare terrain. Each name gets its first letter that no other name has."""
    colours, named, keys = itertools.cycle(_THINGS), dict[str, Key](), {}
    for glyph in things:
        if (name := _name(glyph)) not in named:
            taken = {key.letter for key in named.values()}
            letter = next((each for each in name.upper() if each.isalpha() and each not in taken), "?")
            named[name] = Key(name, _MONSTER if nethack.glyph_is_monster(glyph) else next(colours), letter)
        keys[glyph] = named[name]
    return keys


def _name(glyph: int) -> str:
    if nethack.glyph_is_monster(glyph):
        return nethack.permonst(nethack.glyph_to_mon(glyph)).mname
    if nethack.glyph_is_normal_object(glyph):
        kind = nethack.objclass(nethack.glyph_to_obj(glyph))
        # The looks of potions, scrolls and the like are shuffled in each game, so only their class is known.
        if ord(kind.oc_class) in (nethack.WEAPON_CLASS, nethack.TOOL_CLASS, nethack.FOOD_CLASS):
            return nethack.OBJ_NAME(kind)
        return nethack.class_sym.from_oc_class(kind.oc_class).explain
    if nethack.glyph_is_cmap(glyph):
        return nethack.symdef.from_idx(nethack.glyph_to_cmap(glyph)).explanation or "something else"
    return (
        "corpse" if nethack.glyph_is_body(glyph) else "statue" if nethack.glyph_is_statue(glyph) else "something else"
    )
