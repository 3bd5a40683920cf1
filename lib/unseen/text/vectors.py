"""Moved."""

from unseen.text.encoders import Frozen, encode, frozen, identity  # noqa: F401

Fixed, fixed = Frozen, frozen
