from tests.profiles.api.conftest import agent, at_once, define, make_caller, make_operator, wait

__all__ = ["agent", "at_once", "define", "make_caller", "make_operator", "wait"]
