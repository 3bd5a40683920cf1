"""A benchmark's result, and the ratio that each aims for."""

import math
from typing import NamedTuple

# A name, or the first words of several -> the least and the most that ours ÷ the peer's should be.
_TARGETS = {
    "transformer_step": (1.5, math.inf),
    "train_step": (1.2, math.inf),
    "gpu_step": (1.2, math.inf),
    "gpu_arithmetic": (0.4, math.inf),
    "rollout": (10, math.inf),
    "collect": (1.7, math.inf),
    "collect_scaling": (0.8, math.inf),
    "memory_scaling": (0, 1.2),
    "twc_finetuning": (2, math.inf),
    "jericho_cold": (20, math.inf),
    "jericho_warm": (20, math.inf),
    "jericho_coverage": (0.99, math.inf),
}


class Row(NamedTuple):
    ours: float
    peer: float
    unit: str
    games: str
    note: str = ""
    agrees: bool = True  # Whether both gave the same answer, where they should.


def not_run(reason: str) -> Row:
    return Row(math.nan, math.nan, "", "", f"not run: {reason}")


def judge(name: str, ratio: float, agrees: bool) -> tuple[str, str]:
    """The target in words, and whether it is met."""
    if not (named := [each for each in _TARGETS if f"{name}_".startswith(f"{each}_")]):
        return "none", ""
    least, most = _TARGETS[max(named, key=len)]
    met = "not run" if math.isnan(ratio) else "yes" if agrees and least <= ratio <= most else "no"
    return f"at least {least:g}" if least else f"at most {most:g}", met
