from unseen.envs.twc.generator import items  # noqa: F401
