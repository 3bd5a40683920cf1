from unseen.in_context.sampler import with_wrong_actions  # noqa: F401
