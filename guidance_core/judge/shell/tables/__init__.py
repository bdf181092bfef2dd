"""Facts about developer tools, as plain data. Each module says what its rows hold."""


def names(text: str, separator: str | None = None) -> frozenset[str]:
    """A set written as running text, which keeps a long list readable."""
    return frozenset(name.strip() for name in text.split(separator))
