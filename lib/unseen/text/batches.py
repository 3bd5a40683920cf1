"""Moved."""

from unseen.text.memo import fill_in_batches  # noqa: F401
