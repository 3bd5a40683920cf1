"""A notebook's `parameters` cell: plain values, some of which a comment ties to a key of params.yaml."""

import ast
import dataclasses
import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from unseen.params import Params

KEY = re.compile(r"# params\.yaml: ([\w.-]*\w)")
INJECTED = "# Parameters\n"  # How papermill begins the cell that it adds.


class Parameter(NamedTuple):
    key: str  # In params.yaml. Empty if the parameter is the notebook's own.
    node: ast.expr  # Its value.


def declared(cell: str) -> dict[str, Parameter]:
    """Each name that the cell assigns. A key's comment may be on any line of the assignment."""
    lines, found = cell.split("\n"), {}
    for node in ast.parse(cell).body:
        if isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name):
            tied = KEY.search("\n".join(lines[node.lineno - 1 : node.end_lineno]))
            found[name.id] = Parameter(tied[1] if tied else "", node.value)
    return found


def plain(settings: Any) -> Any:
    """As dictionaries and lists."""
    return json.loads(json.dumps(settings, default=_as_json))


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return getattr(value, "__qualname__", str(value))


def look_up(settings: Any, key: str) -> Any:
    """The value of a dotted key, or None if there is none."""
    for name in key.split("."):
        settings = settings.get(name) if isinstance(settings, Mapping) else getattr(settings, name, None)
    return settings


def values_for(cell: str, params: "Params") -> dict[str, Any]:
    """What params.yaml gives to the cell's parameters. One whose key it lacks keeps the cell's value."""
    values = {name: look_up(params, each.key) for name, each in declared(cell).items() if each.key}
    return {name: plain(value) for name, value in values.items() if value is not None}


def filled(cell: str, values: Mapping[str, Any]) -> str:
    """The cell with these values in place of its own. Its comments stay."""
    lines = cell.encode().split(b"\n")  # A node's columns count bytes.
    for name, (key, node) in reversed(declared(cell).items()):
        if name in values and _literal(node) != values[name]:
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            line = lines[first][: node.col_offset] + repr(values[name]).encode() + lines[last][node.end_col_offset :]
            lines[first : last + 1] = [
                line + f"  # params.yaml: {key}".encode() * (bool(key) and not KEY.search(line.decode()))
            ]
    return b"\n".join(lines).decode()


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        return None
