"""A hand-designed agent that explores a story. Its name in tables is `unseen`."""
