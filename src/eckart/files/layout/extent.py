"""Where the table lies among a file's rows: what is a title, the header, data or a footnote."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from eckart.files.layout.headers import (
    best_header,
    find_heads,
    headings_of,
    is_settings,
    reads_as_note,
    row_naming,
)
from eckart.files.layout.numerals import (
    EMPTY,
    MARK,
    NUMBER,
    WORD,
    Cell,
    Row,
    are_failed_values,
    are_quantities,
    kind_of,
    kinds_of,
    text_of,
)
from eckart.files.layout.totals import SUM, label_of, summary_in
from eckart.names import column_names


def is_blank(cells: Sequence[Cell]) -> bool:
    return not any(map(text_of, cells))


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The shape of a table's body, and the rows above it.

    Attributes:
        width: the fields in a row.
        numeric: the columns that hold mostly numbers.
        start: the body's first line.
        headings: one for each column, less the empty ones that trailing separators make;
            None if there is no header.
        titles: the rows above the header.
        header: the row that the headings come from.
        subheads: the header's other rows, such as units or settings.
        lacks_corner: whether the header is one field short, as R writes it.
        longest_text: the length of the longest label or other text in the rows of data.
        categories: the labels such as Average or SD that repeat, and so mark no summary.
    """

    width: int
    numeric: Sequence[int]
    start: int
    headings: Sequence[str] | None = None
    titles: Sequence[Row] = ()
    header: Row | None = None
    subheads: Sequence[Row] = ()
    lacks_corner: bool = False
    longest_text: int
    categories: Collection[str] = ()

    @property
    def used(self) -> int:
        return self.width if self.headings is None else len(self.headings)

    def fits(self, cells: Sequence[Cell]) -> bool:
        return self.used <= len(cells) <= self.width and is_blank(cells[self.used :])

    def _has_number(self, cells: Sequence[Cell]) -> bool:
        return any(kind_of(cells[column]) == NUMBER for column in self.numeric)

    def is_comment(self, cells: Sequence[Cell]) -> bool:
        """A row labelled #1 or #FF0000 is data, and so is one that starts with #N/A."""
        first = text_of(cells[0])
        if not first.startswith("#") or kind_of(first) == MARK:
            return False
        commented_out = first.startswith("# ") and 0 in self.numeric[:1]
        return commented_out or not (self.fits(cells) and self._has_number(cells))

    def is_footnote(self, cells: Sequence[Cell]) -> bool:
        """Whether a row with no data below it is a note, and not data that was cut or mistyped."""
        if self.fits(cells) and self._has_number(cells):
            return False
        entries = [cells[column] for column in self.numeric if column < len(cells)]
        # In the first column, a number and a word may be a numbered note.
        measured = entries[1:] if 0 in self.numeric[:1] else entries
        if are_failed_values(entries) or are_quantities(measured):
            return False
        kinds = kinds_of(entries)
        if reads_as_note(cells) and kind_of(cells[0]) != MARK:
            return True
        if self.fits(cells):
            longest = max(map(text_of, cells), key=len)
            is_like_label = len(longest) <= self.longest_text + 1 and len(longest.split()) < 3
            return EMPTY in kinds and MARK not in kinds and (WORD in kinds or not is_like_label)
        # A stray separator in a label shifts a row's numbers, and adds only one word.
        every = kinds_of(cells)
        added_words = every.count(WORD) - (self.used - len(self.numeric))
        is_shifted = every.count(NUMBER) > max(1, added_words)
        return kinds.count(WORD) >= kinds.count(NUMBER) and not is_shifted

    def may_be_footer(self, cells: Sequence[Cell]) -> bool:
        is_summary = summary_in(cells) is not None and label_of(cells) not in self.categories
        return self.is_footnote(cells) or (is_summary and self.fits(cells))


def find_layout(rows: Sequence[Row], wanted: Sequence[str], is_transposed: bool) -> Layout:
    """The layout that a file's first rows show. None of them is blank.

    A row that holds all the `wanted` names is the header, whatever it looks like.
    """
    kinds = [kinds_of(cells) for _, cells in rows]
    named = row_naming(rows, wanted)
    width, numeric = _shape(kinds[0 if named is None else named + 1 :] or kinds)
    is_headless = bool(wanted) and set(wanted) <= set(column_names(None, width))
    heads, first = find_heads(rows, kinds, width, numeric, named, named is None and not is_headless)
    settings: list[Row] = []
    while (
        heads
        and len(settings) < 3
        and is_settings(rows[first : first + 60], numeric, is_transposed)
    ):
        settings.append(rows[first])
        first += 1
    start = rows[first][0] if first < len(rows) else rows[-1][0] + 1
    data = [at for at in range(first, len(rows)) if len(kinds[at]) == width]
    texts = (
        rows[at][1][word.start()]
        for at in data
        if NUMBER in kinds[at]
        for word in re.finditer(WORD, kinds[at])
    )
    longest = max(map(len, map(text_of, texts)), default=0)
    labels = Counter(
        label_of(rows[at][1]) for at in data if summary_in(rows[at][1]) not in (None, SUM)
    )
    categories = {label for label, count in labels.items() if count > 1}
    layout = Layout(
        width=width, numeric=numeric, start=start, longest_text=longest, categories=categories
    )
    if not heads:
        return replace(layout, titles=rows[:first])

    header = best_header(rows, heads) if named is None else named
    names = list(filter(None, map(text_of, rows[header][1])))
    if heads[0] and len(set(names)) < len(names):
        heads.insert(0, heads[0] - 1)  # Names that repeat are told apart by a row of groups.
    heads = [at for at in heads if at >= header or len(kinds[at]) == len(kinds[header])]
    subheads = [rows[at] for at in heads if at != header]
    headings = headings_of(rows[header][1], [cells for _, cells in subheads], width)
    filled = max((len(kinds[at].rstrip()) for at in data), default=0)
    lacks_corner = len(headings) == filled - 1 and len(kinds[header]) < width
    headings = ["", *headings] if lacks_corner else headings
    if lacks_corner or len(kinds[header]) >= filled:
        headings += [""] * (filled - len(headings))
    else:
        width = len(headings)  # The first row of data will be refused for its length.
    return replace(
        layout,
        width=max(width, len(headings)),
        numeric=[column for column in numeric if column < len(headings)],
        headings=headings,
        titles=[rows[at] for at in range(header) if at not in heads],
        header=rows[header],
        subheads=subheads + settings,
        lacks_corner=lacks_corner,
    )


def _shape(kinds: Sequence[str]) -> tuple[int, list[int]]:
    """The length of the rows that hold most numbers, and their columns of numbers."""
    weights: Counter[int] = Counter()
    for row in kinds:
        # Even the longest row counts for little, as it may be the one that is wrong.
        weights[len(row)] += 1 + 4 * min(2, row.count(NUMBER))
    width = max(weights, key=weights.__getitem__)
    rows = [row for row in kinds if len(row) == width and NUMBER in row]
    columns = enumerate(map("".join, zip(*rows, strict=True)))
    return width, [
        at for at, column in columns if column.count(NUMBER) >= (column.count(WORD) or 1)
    ]
