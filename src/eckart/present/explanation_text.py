"""Steps of working as plain text: their paragraphs, tables, formulas and numbers."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eckart.arrays import Array
from eckart.present.text import cell_text, grid_text, printable
from eckart.results.result import Grid

# A table with no more rows or columns than the first of each pair is shown whole.
WHOLE_ROWS, FEW_ROWS = 30, 8
WHOLE_COLUMNS, FEW_COLUMNS = 10, 6
WIDTH = 96

# A paragraph, a table, or a list of formulas.
Passage: TypeAlias = str | Grid | list[str]


class Stage(NamedTuple):
    title: str
    parts: Sequence[Passage]


@dataclass(frozen=True)
class FirstLabels:
    """The labels of `count` rows, of which only the `first` are at hand; or their numbers."""

    first: Array | None
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, row: int) -> Any:
        return row + 1 if self.first is None else self.first[row]


def steps_text(steps: Iterable[Stage]) -> str:
    blocks = []
    for position, (title, parts) in enumerate(steps, 1):
        heading = f"Step {position}. {title}"
        blocks += [f"{heading}\n{'=' * len(heading)}", *map(_text, filter(None, parts))]
    return "\n\n".join(blocks)


def formula(name: str, weights: Array, columns: Sequence[Any]) -> str:
    """All the terms of a short formula; of a long one, the heaviest."""
    count = len(weights) if len(weights) <= 2 * WHOLE_COLUMNS else FEW_COLUMNS
    heaviest = np.sort(np.argsort(-np.abs(weights), kind="stable")[:count])
    terms = [f"{cell_text(weights[j], '.4f')} {printable(columns[j])}" for j in heaviest]
    if count < len(weights):
        terms.append(f"({len(weights) - count:,} smaller terms)")
    return f"{name} = {signed_sum(terms)}"


def signed_sum(terms: Sequence[str]) -> str:
    """Signed terms as one sum. Tabs mark the places where a line may break."""
    if len(terms) > 2 * WHOLE_COLUMNS:
        terms = [*terms[:FEW_COLUMNS], "..."]
    later = (f"- {term[1:]}" if term.startswith("-") else f"+ {term}" for term in terms[1:])
    return "\t".join([terms[0], *later])


def shown_rows(count: int) -> int:
    return count if count <= WHOLE_ROWS else FEW_ROWS


def shown_columns(count: int) -> int:
    return count if count <= WHOLE_COLUMNS else FEW_COLUMNS


def _specification(size: float) -> str:
    """Four decimals, unless they would hide numbers of this size or be too many digits."""
    return ".4f" if size == 0 or 0.01 <= size < 1e7 else ".4g"


def number(value: float) -> str:
    return cell_text(value, _specification(abs(value)))


def bracketed(value: float) -> str:
    text = number(value)
    return f"({text})" if text.startswith("-") else text


def formatted(grid: Grid, like: Array | None = None) -> Grid:
    """The grid with a format that suits each of its columns, or those of `like`."""
    sizes = np.abs(grid.cells if like is None else like)[:, :WHOLE_COLUMNS].max(axis=0)
    return grid._replace(formats=[_specification(size) for size in sizes])


def _text(part: Passage) -> str:
    if isinstance(part, str):
        return textwrap.fill(part, WIDTH)
    if isinstance(part, list):
        return "\n".join(map(_wrapped, part))
    rows = shown_rows(len(part.rows))
    columns = shown_columns(len(part.columns))
    shown = grid_text(part, min(rows, len(part.cells)), columns)
    return textwrap.indent(shown, "  ")


def _wrapped(formula: str) -> str:
    first, *terms = formula.split("\t")
    lines = [f"  {first}"]
    for term in terms:
        if len(lines[-1]) + len(term) >= WIDTH:
            lines.append(" " * 7)
        lines[-1] += f" {term}"
    return "\n".join(lines)
