"""Our kinds in the layouts `room` and `hall`, which NetHack itself draws from one `.des` template for a family."""

from unseen.extras.rules.levels import cells_in, described, starting
from unseen.extras.rules.things import object_literal, placing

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


def template_of(kind: str, layout: str, family: tuple) -> str:
    """Empty for any other kind or layout."""
    write = {"controls": _controls, "goal": _goal, "hazard": _hazard, "cue": _cue}.get(kind)
    return described(*write(layout, family)) if write and layout in _OPEN else ""


def _controls(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    rows = _OPEN[layout]
    return rows, [
        *_shuffled("cell", cells_in(rows, ".")),
        "STAIR: $cell[0], down",
        starting(0, 0, len(rows[0]) - 1, len(rows) - 1),
    ]


def _goal(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    """Objects stand on every other cell, so that none can wall another in. The player starts on one of the rest."""
    rows = _OPEN[layout]
    places = [(x, y) for x, y in cells_in(rows, ".") if (x + y) % 2 == 0]
    things = [placing(name, f"$cell[{number}]") for number, name in enumerate(family)]
    free = [cell for cell in cells_in(rows, ".") if cell not in places]
    cases = [f"CASE {number}:\n{starting(*cell, *cell)}\nBREAK" for number, cell in enumerate(free)]
    return rows, [*_shuffled("cell", places), *things, f"SWITCH [{len(free)}] {{", *cases, "}"]


def _hazard(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    """Two bands lie between the start and the stairs. Each has both terrains, in a random order."""
    (rows, bands), lines = _CROSSING[layout], []
    for band, column in zip(("first", "second"), bands, strict=True):
        lines += _shuffled(band, [(column, y) for y in range(len(rows))])
        for y in range(len(rows)):
            one, other = (placing(name, f"${band}[{y}]") for name in family)
            lines.append((one, other)[y] if y < 2 else f"IF [50%] {{\n{one}\n}} ELSE {{\n{other}\n}}")
    far = _shuffled("far", [(len(rows[0]) - 1, y) for y in range(len(rows))])
    return rows, [*lines, *far, "STAIR: $far[0], down", starting(0, 0, bands[0] - 1, len(rows) - 1)]


def _cue(layout: str, family: tuple) -> tuple[list[str], list[str]]:
    """One of the family's signs lies in the last row, off the way to every door."""
    rows = _DOORS[layout]
    lines = [f"DOOR: open, ({x},{y})" for x, y in cells_in(rows, "+")]
    lines += _shuffled("cell", [(x, y) for x, y in cells_in(rows, ".") if y == len(rows) - 2])
    lines += [
        f"$sign = object: {{ {', '.join(map(object_literal, family))} }}",
        "SHUFFLE: $sign",
        "OBJECT: $sign[0], $cell[0]",
    ]
    return rows, [*lines, starting(1, 1, len(rows[0]) - 2, len(rows) - 3)]


def _shuffled(name: str, cells: list[tuple[int, int]]) -> list[str]:
    return [f"${name} = {{ {', '.join(f'({x},{y})' for x, y in cells)} }}", f"SHUFFLE: ${name}"]
