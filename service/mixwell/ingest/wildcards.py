"""In a list of columns, `*` stands for any text, unless a column has that very name."""

import re
from collections.abc import Collection, Iterable


def matches(pattern: str, columns: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The columns that a pattern stands for, each with the text in place of its stars."""
    if "*" not in pattern or pattern in columns:
        return {}
    first, *middle, last = map(re.escape, pattern.split("*"))
    # Atomic groups keep many stars from taking exponential time.
    inner = "".join(f"(?>(.*?){text})" for text in middle)
    regex = re.compile(f"{first}{inner}(.*){last}", re.DOTALL)
    return {name: match.groups() for name in columns if (match := regex.fullmatch(name))}


def filled(pattern: str, texts: tuple[str, ...]) -> str:
    """With these texts for its stars, if it has as many."""
    pieces = pattern.split("*")
    if len(pieces) != len(texts) + 1:
        return pattern
    return "".join(piece + text for piece, text in zip(pieces, [*texts, ""], strict=True))


def expanded(names: Iterable[str], columns: Collection[str]) -> list[str]:
    """A pattern that stands for nothing stays, to be refused like any unknown name."""
    return list(dict.fromkeys(one for name in names for one in matches(name, columns) or [name]))
