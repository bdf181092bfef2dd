"""What reading one command line may cost, with every script inside it."""

from dataclasses import dataclass


@dataclass
class Budget:
    """What is left. Each is a count, so a line reads the same on any machine."""

    # Of scripts with their heredocs.
    characters: int = 256 * 1024
    # Quotes, brackets and line ends that are passed in the search for heredocs.
    marks: int = 16_000
    # Words and marks that the grammar sees.
    tokens: int = 4000
    # Pipes, redirects and backticks. An error after them costs time and memory by their square.
    operators: int = 500
    # Pieces of text that it asks for. After an error it may scan the same ones again and again.
    pieces: int = 4000
    # Commands, counted at each call of a function, and the words and characters handed to them.
    steps: int = 1000
    words: int = 8000
    handed: int = 256 * 1024
    # Some of the line was not read.
    is_cut: bool = False

    def take(self, text: str) -> str:
        """As much of a script as may still be read."""
        taken = text[: self.characters]
        self.characters -= len(taken)
        self.is_cut |= len(taken) < len(text)
        return taken

    def allows_step(self) -> bool:
        has_room = min(self.steps, self.words, self.handed) > 0
        self.is_cut |= not has_room
        return has_room
