"""Text from agents and users stays text in terminals, logs and chats."""


def one_line(text: str) -> str:
    """Each character that does not print, a line break included, becomes a space."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
