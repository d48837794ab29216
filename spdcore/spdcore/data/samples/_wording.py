"""Small pieces of the messages."""

from collections.abc import Iterable

_MOST_LISTED = 10


def listing(items: Iterable[object], conjunction: str = "and") -> str:
    """`a, b and c`, cut short if it is long."""
    words = [str(item) for item in items]
    if len(words) > _MOST_LISTED:
        words[_MOST_LISTED:] = [f"{len(words) - _MOST_LISTED} more"]
    if len(words) < 2:
        return "".join(words) or "nothing"
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number} {singular if number == 1 else plural or singular + 's'}"


def dimensions(shape: Iterable[object]) -> str:
    return "×".join(map(str, shape))


def printable(name: str) -> str:
    """A user's name for a file or variable, without the characters that steer a terminal."""
    return name if name.isprintable() else repr(name)[1:-1]


def quoted(text: object) -> str:
    """A user's text in quotes, with control characters escaped and at a readable length."""
    text = str(text)
    return repr(text if len(text) <= 80 else text[:77] + "...")
