"""`unseen`, our agent: a fixed language model's sense of where things belong, and a memory of what it tried.

It reads the admissible commands and the score. docs/text-games.md gives the reasons for its design.
"""
