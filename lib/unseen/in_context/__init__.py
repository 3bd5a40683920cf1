"""In-context learning of new tasks (Raparthy et al. 2023).

The modules here know no game. They see a `Task` and an `Encoder`, which each of its subpackages provides.
"""
