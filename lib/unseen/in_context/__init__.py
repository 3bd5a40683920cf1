"""In-context learning of new tasks (Raparthy et al. 2023)."""
