"""The look that all figures share: one name and one colour for each agent, and files that are the same each time."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from unseen.files import atomic

# In the order shown. Colours are Okabe and Ito's and Paul Tol's, which colour-blind readers can tell apart.
AGENTS = {
    "transformer": ("transformer (our recipe)", "#AA3377"),
    "transformer_other_level": ("transformer, shown another level", "#AA3377"),
    "transformer_single": ("transformer_single (its control)", "#EE99AA"),
    "transformer_alone": ("transformer, trained on one kind of rule", "#EE99AA"),
    "unseen": ("unseen (hand-designed)", "#0072B2"),
    "unseen_other_level": ("unseen, shown another level", "#0072B2"),
    "unseen_single": ("unseen_single (its control)", "#56B4E9"),
    "paper": ("paper (the paper's recipe)", "#D55E00"),
    "single": ("single (its control)", "#E69F00"),
    "bc0": ("bc0 (cloning, no demonstration)", "#E69F00"),
    "bc1": ("bc1 (cloning, one demonstration)", "#56B4E9"),
    "homing": ("homing (a script)", "#999933"),
    "script": ("script (it knows the rule's form)", "#000000"),
    "hashmap": ("hashmap", "#009E73"),
    "nearest": ("nearest", "#CC79A7"),
    "retrieval": ("retrieval (ours, with no learning)", "#332288"),
    "random": ("random", "#888888"),
    "expert": ("expert (planner)", "#000000"),
}
_COLOURS = {name: colour for name, (_, colour) in AGENTS.items()} | {
    "e3b": "#0072B2",
    "ppo": "#E69F00",
    "unseen_no_lm": "#88CCEE",
    "unseen_no_memory": "#332288",
    "no_repeat": "#000000",
    "hash": "#009E73",
    "simple": "#CC79A7",
    "albert": "#D55E00",
    "roberta": "#E69F00",
    "mpnet": "#56B4E9",
    "xlnet": "#999933",
    "minilm": "#882255",
    # Fine-tuning arms, which are named ENCODER_ARM.
    "lora": "#117733",
    "anchor": "#332288",
    "lr1e-05": "#44AA99",
    "lr0.001": "#999933",
}
_SPARE = ("#AA4499", "#CC6677", "#6699CC", "#661100", "#DDCC77")
_GROUPS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255")
SMOKE_WARNING = "Smoke profile: these numbers mean nothing."


def label(agent: str, shots: int = 1) -> str:
    """An in-context agent's name in a legend or a table."""
    return AGENTS.get(agent, (agent,))[0] if shots else f"{agent}, no demonstration"


def colour(agent: str) -> str:
    """A user's agent gets a spare colour, the same one each time."""
    known = _COLOURS.get(agent) or _COLOURS.get(agent.partition("_")[2])
    return known or _SPARE[zlib.crc32(agent.encode()) % len(_SPARE)]


def palette(agents: Iterable[str]) -> dict[str, str]:
    """For seaborn's `palette`."""
    return {agent: colour(agent) for agent in agents}


def distinct_colours(names: Sequence[str]) -> dict[str, str]:
    """For groups that are no agents, such as clusters. Past ten, colour-blind readers may not tell them apart."""
    import seaborn

    colours = _GROUPS if len(names) <= len(_GROUPS) else seaborn.husl_palette(len(names), l=0.55).as_hex()
    return dict(zip(names, colours, strict=False))


def use_theme() -> None:
    import seaborn  # Slow to import, and the widgets need only the colours.

    spines = {"axes.spines.top": False, "axes.spines.right": False}
    fonts = {"font.sans-serif": ["DejaVu Sans", "Arial", "sans-serif"]}  # Matplotlib brings the first to every machine.
    seaborn.set_theme(style="ticks", palette="colorblind", font_scale=0.9, rc=spines | fonts)


def save_figure(figure: Figure, path: Path) -> None:
    """As PNG or SVG, by the suffix. Neither holds a date or a random id, so the same figure is the same file."""
    metadata = {".png": {"Software": None}, ".svg": {"Date": None, "Creator": None}}[path.suffix]
    with atomic(path) as scratch, matplotlib.rc_context({"svg.hashsalt": path.stem, "svg.fonttype": "none"}):
        figure.savefig(scratch, format=path.suffix[1:], dpi=130, metadata=metadata, bbox_inches="tight")
