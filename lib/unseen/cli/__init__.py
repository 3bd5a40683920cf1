"""Arguments, the stage runner, and workspaces."""
