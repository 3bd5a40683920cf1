"""Interactive fiction, such as Zork, played through Jericho."""
