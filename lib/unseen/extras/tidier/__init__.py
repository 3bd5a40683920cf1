"""A hand-designed agent for TextWorld Commonsense. Its name in tables is `unseen`."""
