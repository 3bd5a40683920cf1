"""A planning expert. It stands in for the paper's E3B agents and human players.

It sees only what a player sees, but it knows the rules: what is deadly, what a boulder does, and what a cue means.
"""

from unseen.in_context.expert.planner import Expert

__all__ = ["Expert"]
