"""Imports go one way, as docs/architecture.md says."""

import ast
import graphlib

from unseen.provenance import PACKAGE

LEAVES = {"errors", "files", "provenance"}
CORE = {"config", "envs", "pipeline", "analysis"}
ALLOWED = {
    **{name: set() for name in (*LEAVES, "config")},
    **{name: {"config"} for name in ("envs", "pipeline", "analysis")},
    "in_context": CORE,
    "text": CORE,
    "notebook": {"config", "pipeline", "analysis"},
    "report": {"config", "pipeline", "analysis"},
    "explore": CORE | {"in_context", "text"},
    "diagnostics": CORE | {"in_context", "text"},
    "cli": CORE | {"in_context", "text", "report", "diagnostics"},
}


def imports():
    """Of each module, wherever in it they stand."""
    files = {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
        if path.parent != PACKAGE or not path.name.startswith("__")
    }
    graph = {name: set() for name in files}
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text())):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                base = getattr(node, "module", None)
                choices = (f"{base}.{alias.name}", base) if base else (alias.name,)
                ours = (each.removeprefix("unseen.") for each in choices if each.startswith("unseen."))
                graph[name] |= set([each for each in ours if each in files][:1]) - {name}
    return graph


def test_no_module_imports_itself_by_any_route():
    graph = imports()
    assert "config.loading" in graph["config.workspace"]
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_each_part_imports_only_those_below_it():
    pairs = {(name, other) for name, others in imports().items() for other in others}
    upward = [
        (name, other)
        for name, other in sorted(pairs)
        if other.split(".")[0] not in {*ALLOWED[name.split(".")[0]], name.split(".")[0], *LEAVES}
    ]
    assert upward == []
