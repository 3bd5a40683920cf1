"""Jericho games, such as Zork."""
