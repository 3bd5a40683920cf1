"""Moved."""

from unseen.text.twc.games import HELD_OUT, SPLITS, stage_path  # noqa: F401
