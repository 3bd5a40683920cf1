"""A hand-designed transformer for MiniHack, whose attention is laid out on the map. Its name in tables is `unseen`."""
