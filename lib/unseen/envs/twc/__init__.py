"""Games of tidying a house: TextWorld Commonsense, and games of our own with the same rules."""
