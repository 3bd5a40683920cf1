from unseen.envs.jericho.stories import PRACTICE, practice_story  # noqa: F401
