"""The kinds of hidden rule. It imports no game and no model, so both the settings and the levels can name them."""

from typing import Literal, get_args

Kind = Literal["controls", "goal", "hazard", "cue"]
RULE_KINDS: tuple[Kind, ...] = get_args(Kind)
