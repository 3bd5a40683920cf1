"""A hand-designed agent that explores a story. Its name in tables is `unseen`.

It returns to promising states by replaying its own commands, as Go-Explore does. It knows only the turns that it has
been shown, the score, and the words for directions. It never saves a game.
"""
