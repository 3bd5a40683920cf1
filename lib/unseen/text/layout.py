"""Moved."""

from unseen.text.hub import cache_path, located  # noqa: F401
