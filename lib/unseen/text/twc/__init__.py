"""The experiments on TextWorld Commonsense: claims B1 to B4 and B6."""
