"""The level description of a family of rules, in NetHack's `.des` language. It never sees which member is played."""

from nle import nethack

from unseen.extras.rules.catalogue import objects

_HEAD = """\
MAZE: "mylevel", ' '
FLAGS: hardfloor, premapped
INIT_MAP: solidfill, ' '
GEOMETRY: center, center
MAP
{map}
ENDMAP
REGION: (0,0,{right},{bottom}), lit, "ordinary"
"""

_OPEN = {
    "room": [".....", ".....", ".....", ".....", "....."],
    "hall": [" .... ", "......", "......", "......", "......", " .... "],
}
_CROSSING = {
    "room": ([".....", ".....", "....."], (1, 3)),
    "hall": (["......"] * 4, (2, 4)),
}  # With the bands' columns.
_DOORS = {
    "room": ["---+---", "|.....|", "+.....+", "|.....|", "|.....|", "|.....|", "-------"],
    "hall": ["----+-", "|....+", "|....|", "+....|", "|....|", "------"],
}
_TERRAIN = {
    "corridor": "TERRAIN: {}, '#'",
    "sink": "TERRAIN: {}, 'K'",
    "grave": 'GRAVE: {}, ""',
    "altar": "ALTAR: {}, neutral, altar",
    "air": "TERRAIN: {}, 'A'",
    "fountain": "TERRAIN: {}, '{{'",
    "throne": "TERRAIN: {}, '\\'",
    "ice": "TERRAIN: {}, 'I'",
}


def description(kind: str, layout: str, family: tuple) -> str:
    rows, lines = {"controls": _controls, "goal": _goal, "hazard": _hazard, "cue": _cue}[kind](layout, family)
    head = _HEAD.format(map="\n".join(rows), right=len(rows[0]) - 1, bottom=len(rows) - 1)
    return head + "\n".join(lines) + "\n"


def _controls(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    rows = _OPEN[layout]
    return rows, [
        *_shuffled("cell", _cells(rows, ".")),
        "STAIR: $cell[0], down",
        _start(0, 0, len(rows[0]) - 1, len(rows) - 1),
    ]


def _goal(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    """Objects stand on every other cell, so that none can wall another in. The player starts on one of the rest."""
    rows = _OPEN[layout]
    places = [(x, y) for x, y in _cells(rows, ".") if (x + y) % 2 == 0]
    things = [f"OBJECT: {_object(name)}, $cell[{number}]" for number, name in enumerate(family)]
    free = [cell for cell in _cells(rows, ".") if cell not in places]
    cases = [f"CASE {number}:\n{_start(*cell, *cell)}\nBREAK" for number, cell in enumerate(free)]
    return rows, [*_shuffled("cell", places), *things, f"SWITCH [{len(free)}] {{", *cases, "}"]


def _hazard(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    """Two bands lie between the start and the stairs. Each has both terrains, in a random order."""
    (rows, bands), lines = _CROSSING[layout], []
    for band, column in zip(("first", "second"), bands, strict=True):
        lines += _shuffled(band, [(column, y) for y in range(len(rows))])
        for y in range(len(rows)):
            one, other = (_TERRAIN[name].format(f"${band}[{y}]") for name in family)
            lines.append((one, other)[y] if y < 2 else f"IF [50%] {{\n{one}\n}} ELSE {{\n{other}\n}}")
    far = _shuffled("far", [(len(rows[0]) - 1, y) for y in range(len(rows))])
    return rows, [*lines, *far, "STAIR: $far[0], down", _start(0, 0, bands[0] - 1, len(rows) - 1)]


def _cue(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    """One of the family's signs lies in the last row, off the way to every door."""
    rows = _DOORS[layout]
    lines = [f"DOOR: open, ({x},{y})" for x, y in _cells(rows, "+")]
    lines += _shuffled("cell", [(x, y) for x, y in _cells(rows, ".") if y == len(rows) - 2])
    lines += [
        f"$sign = object: {{ {', '.join(map(_object, family))} }}",
        "SHUFFLE: $sign",
        "OBJECT: $sign[0], $cell[0]",
    ]
    return rows, [*lines, _start(1, 1, len(rows[0]) - 2, len(rows) - 3)]


def _cells(rows: list[str], symbol: str) -> list[tuple[int, int]]:
    return [(x, y) for y, row in enumerate(rows) for x, shown in enumerate(row) if shown == symbol]


def _shuffled(name: str, cells: list[tuple[int, int]]) -> list[str]:
    return [f"${name} = {{ {', '.join(f'({x},{y})' for x, y in cells)} }}", f"SHUFFLE: ${name}"]


def _start(left: int, top: int, right: int, bottom: int) -> str:
    """Any floor in this rectangle. NetHack wants a region to leave out, so it gets a corner of the screen."""
    return f"BRANCH: ({left},{top},{right},{bottom}), levregion(1,0,1,0)"


def _object(name: str) -> str:
    symbol = nethack.class_sym.from_oc_class(nethack.objclass(objects()[name]).oc_class).sym
    return f"('{symbol}', \"{name}\")"
