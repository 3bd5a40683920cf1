"""Moved."""

from unseen.text.play import View, phrases_of  # noqa: F401
