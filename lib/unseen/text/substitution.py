"""Moved."""

from unseen.text.perturbations import substitutes  # noqa: F401
