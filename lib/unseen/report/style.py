"""One name and one colour for each agent, and one way to save a figure."""

from matplotlib import rc_context
from matplotlib.figure import Figure

from unseen.config.workspace import Workspace
from unseen.files import atomic

# In the order shown. Colours are Okabe and Ito's, which colour-blind readers can tell apart.
AGENTS = {
    "unseen": ("unseen (ours)", "#0072B2"),
    "unseen_other_level": ("unseen, shown another level", "#0072B2"),
    "unseen_single": ("unseen_single (its control)", "#56B4E9"),
    "paper": ("paper (the paper's model)", "#D55E00"),
    "single": ("single (its control)", "#E69F00"),
    "hashmap": ("hashmap", "#009E73"),
    "nearest": ("nearest", "#CC79A7"),
    "random": ("random", "#888888"),
    "expert": ("expert (planner)", "#000000"),
}
SMOKE_WARNING = "Smoke profile: these numbers mean nothing."


def label(agent: str, shots: int) -> str:
    return AGENTS[agent][0] if shots else f"{agent}, no demonstration"


def save_figure(figure: Figure, workspace: Workspace, name: str) -> None:
    """As PNG and SVG. Neither holds a date or a random id, so the same figure is the same file."""
    for kind, metadata in (("png", {"Software": None}), ("svg", {"Date": None, "Creator": None})):
        path = workspace.reports / "figures" / f"{name}.{kind}"
        with atomic(path) as scratch, rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
            figure.savefig(scratch, format=kind, dpi=130, metadata=metadata)
