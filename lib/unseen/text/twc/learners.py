"""Moved."""

from unseen.text.twc.experiment import focus_phrases, plain_run  # noqa: F401
