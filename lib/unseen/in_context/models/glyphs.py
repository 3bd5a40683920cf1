from unseen.in_context.models.encoders import StateEncoder  # noqa: F401
