"""Load and check params; derive seeds."""
