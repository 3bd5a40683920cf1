from unseen.diagnostics.bench_text import plain_trainer  # noqa: F401
