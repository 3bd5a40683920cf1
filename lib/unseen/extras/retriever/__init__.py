"""A hand-designed model for Procgen, which weighs the nearest demonstrated frames. Its name in tables is `unseen`."""
