"""Imports go one way, as docs/architecture.md says. One under `if TYPE_CHECKING` never runs, and does not count."""

import ast
import graphlib

import pytest

from unseen.provenance import PACKAGE

LEAVES = {"errors", "files", "fingerprints", "provenance"}
PLUMBING = {"config", "envs", "pipeline", "analysis"}
STUDIES = PLUMBING | {"in_context", "text"}
NAMES = STUDIES | {"extras", "params", "registry"}
ALLOWED = {
    **{name: set() for name in (*LEAVES, "config")},
    **{name: {"config"} for name in ("envs", "pipeline")},
    "analysis": {"config", "pipeline.workspace"},
    "in_context": PLUMBING,
    "text": PLUMBING,
    "extras": STUDIES,
    "notebook": {"config", "pipeline", "analysis"},
    "report": {"config", "pipeline", "analysis"},
    "params": STUDIES | {"extras"},
    "registry": STUDIES | {"extras"},
    "api": NAMES,
    "explore": NAMES,
    "diagnostics": NAMES,
    "cli": NAMES | {"api", "report", "diagnostics"},
}
GAMES = (
    *("in_context.minihack", "in_context.procgen", "envs.minihack_env", "envs.procgen", "envs.twc", "envs.jericho"),
    *("envs.registration", "nle", "minihack", "minigrid", "procgen", "gym3", "textworld", "jericho"),
)


def nodes_that_run(node):
    yield node
    is_for_types = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from nodes_that_run(child)


@pytest.fixture(scope="module")
def modules():
    """The nodes of each of our modules, by its name without `unseen.`."""
    return {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): list(
            nodes_that_run(ast.parse(path.read_text()))
        )
        for path in PACKAGE.rglob("*.py")
        if path.parent != PACKAGE or not path.name.startswith("__")
    }


def imports_in(modules, skipped=()):
    """What each module imports, wherever in it: our modules, and the top names of other packages."""
    graph = {name: set() for name in modules}
    for name, nodes in modules.items():
        for node in (each for each in nodes if isinstance(each, ast.Import | ast.ImportFrom) and each not in skipped):
            for alias in node.names:
                base = getattr(node, "module", None)
                choices = (f"{base}.{alias.name}", base) if base else (alias.name,)
                ours = (each.removeprefix("unseen.") for each in choices if each.startswith("unseen."))
                graph[name].add(next(filter(modules.__contains__, ours), choices[0].partition(".")[0]))
        graph[name].discard(name)
    return graph


@pytest.fixture(scope="module")
def imports(modules):
    return imports_in(modules)


def reached(imports, name):
    found, waiting = set(), [name]
    while waiting:
        waiting += (new := imports.get(waiting.pop(), set()) - found)
        found |= new
    return found


def is_within(name, packages):
    return any(name == package or name.startswith(f"{package}.") for package in packages)


def test_no_module_imports_itself_by_any_route(modules):
    """Only a settings class's `build` may import the model that reads it, so that params load without PyTorch."""
    functions = (node for nodes in modules.values() for node in nodes if isinstance(node, ast.FunctionDef))
    imports = imports_in(modules, {line for node in functions if node.name == "build" for line in node.body})
    assert "config.loading" in imports["pipeline.workspace"]
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= set(imports)


def test_each_part_imports_only_those_below_it(imports):
    upward = [
        (name, other)
        for name, others in sorted(imports.items())
        for other in sorted(others & imports.keys())
        if not is_within(other, {*ALLOWED[name.partition(".")[0]], name.partition(".")[0], *LEAVES})
    ]
    assert upward == []


def test_the_core_of_the_first_paper_imports_no_game_by_any_route(imports):
    core = [f"in_context.{path.stem}" for path in PACKAGE.glob("in_context/[!_]*.py")]
    assert "nle" in reached(imports, "in_context.minihack.task") and "in_context.training" in core
    assert [(name, other) for name in core for other in reached(imports, name) if is_within(other, GAMES)] == []


def test_a_module_that_defines_a_run_imports_no_executor_by_any_route(modules, imports):
    classes = [(name, node) for name, nodes in modules.items() for node in nodes if isinstance(node, ast.ClassDef)]
    homes = {"Run": "pipeline.keys"}
    while new := {
        node.name: name
        for name, node in classes
        if node.name not in homes and any(ast.unparse(base) in homes for base in node.bases)
    }:
        homes |= new
    assert {"Collection", "TrainingRun", "EvaluationRun", "E3bRun"} <= set(homes)
    executor = {name for name in imports if is_within(name, ["pipeline.executor"])}
    assert executor & reached(imports, "in_context.scheduling")
    assert {run: found for run, name in homes.items() if (found := executor & reached(imports, name))} == {}
