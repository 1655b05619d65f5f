"""Which columns of text hold the answers of a scale, such as "never" to "always"."""

from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

# These are no answer, unless a scale has them.
NO_ANSWER = frozenset(["", "na", "n/a", "#n/a", "nan", "null", ".", "-", "?"])


def answer_key(cell: Any) -> str:
    """Answers match whatever their case, width and spacing, and 4 matches 4.0."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else " ".join(normalize("NFKC", str(cell)).casefold().split())


def scale_among(scales: Sequence[Sequence[Any]], cells: Iterable[Any]) -> Sequence[Any] | None:
    """The scale that has most of these cells, if one has over half of them."""
    given = [key for key in map(answer_key, cells) if key not in NO_ANSWER]
    hits = [sum(map(set(map(answer_key, scale)).__contains__, given)) for scale in scales]
    return scales[hits.index(max(hits))] if 2 * max(hits, default=0) > len(given) else None
