"""MiniHack tasks with a hidden rule. docs/rules.md describes them."""
