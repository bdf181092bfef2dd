import guidance_core.moved  # noqa: F401
