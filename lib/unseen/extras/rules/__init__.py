"""Tasks with a hidden rule, whose demonstrations come from other levels."""
