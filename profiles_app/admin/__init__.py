"""The console's pages. Importing a module registers its page."""

from profiles_app.admin import callers, effect, operators, pending, profiles, sessions

__all__ = ["callers", "effect", "operators", "pending", "profiles", "sessions"]
