from unseen.in_context.collection import minihack_experts  # noqa: F401
