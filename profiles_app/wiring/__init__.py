"""What each engine's settings need to reach the server, and the editing of those files."""

from profiles_app.wiring import claude
from profiles_app.wiring.spec import Engine

ENGINES: dict[str, Engine] = {"claude": claude.ENGINE}
