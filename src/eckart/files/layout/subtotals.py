"""The totals and averages of groups, above or below them among the rows of data.

A row is skipped only if its group bears it out. One that is labelled as a summary is tried by
itself. Without such labels, the summaries and their groups must make up the whole table.
Rows are counted from 0, as a pass that skips none of them gives them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, product
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.totals import MEAN, SPREAD, SUM, doubles, last_digit, summary_in
from eckart.files.table import Table

_LABELS = {
    SUM: re.compile(r"(?i:\b((sub)?total[es]?|sum|summe|gesamt|ergebnis)\b)|[小合总]计|汇总"),
    MEAN: re.compile(r"(?i:\b(average|avg|mean|moyenne|mittelwert|promedio)\b)|平均|均值"),
}
# In lower case, every match holds one of these, which are far quicker to look for.
LABEL_PARTS = ["total", "sum", "gesamt", "ergebnis", "计", "汇总", "均"]
LABEL_PARTS += ["average", "avg", "mean", "moyenne", "mittelwert", "promedio"]
# If none of so many labelled rows is borne out, the labels are those of categories.
_MOST_DOUBTS = 200
# A total may be of this many groups, each with a summary of its own.
_MOST_GROUPS = 100
_MOST_SPREADS = 8
_LONGEST_UNLABELLED_GROUP = 1000


class _Claim(NamedTuple):
    """A row labelled as a summary. `before` is the `_totals` of the other rows above it."""

    row: int
    label: str
    kind: str
    values: Array
    before: Array


class Subtotals:
    """Finds the summaries, by passes of its own where there is a sign of any.

    Args:
        scan: starts a pass over all the rows.
        sample: the first rows, in a few of the variables.
        sampled: the positions of those variables.
        is_whole: whether there are no other rows.

    Attributes:
        rows: the numbers of the summaries, in order.
        doubtful: by their numbers, the labels of the rows that their groups do not bear out.
    """

    def __init__(
        self,
        scan: Callable[[], Iterator[Table]],
        sample: Array,
        sampled: Sequence[int],
        is_whole: bool,
    ) -> None:
        self._scan, self._has_sought_labels = scan, False
        self.doubtful: dict[int, str] = {}
        self.rows = np.array(
            _unlabelled(sample, is_whole, lambda: (table.values[:, sampled] for table in scan())),
            int,
        )

    def among(self, table: Table, first_row: int, may_be_labelled: bool = True) -> Array:
        """Their positions in a table that starts at `first_row`."""
        if may_be_labelled and not self._has_sought_labels and _labelled(table):
            self._has_sought_labels = True
            claims, confirmed = _tried_claims(self._scan())
            found = confirmed.union(self.rows.tolist())
            self.rows = np.array(sorted(found), int)
            self.doubtful = {claim.row: claim.label for claim in claims if claim.row not in found}
        first, last = np.searchsorted(self.rows, [first_row, first_row + len(table.values)])
        return self.rows[first:last] - first_row


def text_columns(table: Table) -> list[Array]:
    """The first few columns that are no variables."""
    labels = [] if table.labels is None else [table.labels]
    return [*labels, *islice(table.others.values(), 3)]


def _labelled(table: Table) -> dict[int, tuple[str, str]]:
    """The positions of the rows that are labelled as summaries, each with its label and kind."""
    found: dict[int, tuple[str, str]] = {}
    for column in text_columns(table):
        labels = column.tolist()
        text = "".join(labels).lower()
        if any(part in text for part in LABEL_PARTS):
            for kind, pattern in _LABELS.items():
                matches = set(filter(pattern.search, set(labels)))
                found |= {at: (label, kind) for at, label in enumerate(labels) if label in matches}
    return found


@np.errstate(all="ignore")
def _totals(values: Array) -> Array:
    """(3, p) each column's count, sum and sum of squares."""
    return np.array(
        [np.sum(~np.isnan(values), axis=0), np.nansum(values, axis=0), np.nansum(values**2, axis=0)]
    )


@np.errstate(all="ignore")
def _tried_claims(tables: Iterator[Table]) -> tuple[list[_Claim], set[int]]:
    """The labelled rows, and the numbers of those that are borne out."""
    claims: list[_Claim] = []
    totals, first_row = np.zeros((3, 1)), 0
    for table in tables:
        labelled, start = _labelled(table), 0
        near = {at + step for at in (0, *labelled) for step in range(_MOST_SPREADS)}
        for at in sorted(at for at in near if at < len(table.values)):
            last = claims[-1] if claims and claims[-1].row == first_row + at - 1 else None
            if last and last.kind != SUM and at not in labelled:
                # A mean may be followed by its SD and the like.
                words = (" ".join(column[at].split()[-1:]) for column in text_columns(table))
                if word := next((word for word in words if summary_in([word]) == SPREAD), None):
                    labelled[at] = word, SPREAD
            if at not in labelled:
                continue
            totals, start = totals + _totals(table.values[start:at]), at + 1
            claims.append(_Claim(first_row + at, *labelled[at], table.values[at].copy(), totals))
            if len(claims) == _MOST_DOUBTS and not _borne_out(claims, totals):
                return claims, set()
        totals, first_row = totals + _totals(table.values[start:]), first_row + len(table.values)
    return claims, _borne_out(claims, totals)


@np.errstate(all="ignore")
def _borne_out(claims: Sequence[_Claim], totals: Array) -> set[int]:
    """Each claim is tried against the rows back to an earlier one, or on to a later one."""
    confirmed: set[int] = set()
    borders = np.array([0 * totals, *(claim.before for claim in claims), totals])
    for at, claim in enumerate(claims, 1):
        near = slice(max(0, at - _MOST_GROUPS), at + _MOST_GROUPS + 1)
        groups = np.concatenate(
            [borders[at] - borders[near.start : at], borders[at + 1 : near.stop] - borders[at]]
        )
        counts, sums, squares = groups.swapaxes(0, 1)
        agrees = _agrees(claim.kind, claim.values, sums, counts)
        if claim.kind == MEAN:  # Where rows differ only in their last digit, each is near the mean.
            means = sums / counts
            agrees &= np.abs(means - claim.values) <= 0.1 * np.sqrt(squares / counts - means**2)
        # Rates do not add up, so most of the columns are enough.
        is_met = np.any(2 * agrees.sum(axis=1) > np.count_nonzero(np.nan_to_num(claim.values)))
        if claim.row - 1 in confirmed if claim.kind == SPREAD else is_met:
            confirmed.add(claim.row)
        else:  # It is data, and so counts in the summaries that follow.
            borders[near.start : at + 1] -= _totals(claim.values[None])
    # A label that repeats, and is mostly not borne out, is a category that met a sum by chance.
    tried = Counter(claim.label for claim in claims)
    met = Counter(claim.label for claim in claims if claim.row in confirmed)
    true = {label for label in met if 2 * met[label] > tried[label]}
    if 10 * len(true) < len(tried):
        return set()
    return {claim.row for claim in claims if claim.row in confirmed and claim.label in true}


def _tolerance(kind: str, claimed: Array) -> Array:
    """Sums may be of rounded numbers. Any row may lie near a mean, so that must be exact."""
    if kind == SUM:
        return 1e-3 * np.abs(claimed)
    return np.minimum(0.02 * np.abs(claimed), last_digit(claimed))


def _agrees(kind: str, claimed: Array, sums: Array, counts: Array) -> Array:
    true = sums if kind == SUM else np.where(counts > 1, sums / counts, np.nan)
    return (claimed != 0) & (np.abs(true - claimed) <= _tolerance(kind, claimed))


def _unlabelled(sample: Array, is_whole: bool, scan: Callable[[], Iterator[Array]]) -> list[int]:
    """The summaries of groups that follow each other from the first row, or from a grand total."""
    if len(sample) < 6 or sample.shape[1] < 2:
        return []
    for kind, is_above, start in product((SUM, MEAN), (False, True), (0, 1)):
        groups = list(_groups([sample], kind, is_above, start))
        if not groups:
            continue
        sizes = [len(group) - 1 for group in groups]
        # A grand total and the like may follow, or a group that the sample cuts short.
        is_covered = len(sample) - groups[-1].stop <= (2 if is_whole else 2 * max(sizes))
        is_grand_total = kind == SUM and is_above and is_whole and sizes == [len(sample) - 1]
        is_grand_total = is_grand_total and not doubles(sample[0], sample[1])
        if not (is_grand_total or (is_covered and sum(size > 1 for size in sizes) > 1)):
            continue
        groups = groups if is_whole else list(_groups(scan(), kind, is_above, start))
        rows = [group[0] if is_above else group[-1] for group in groups]
        if start and is_whole and _group_size(sample[[0, *rows]], kind, is_above=True) == len(rows):
            rows.insert(0, 0)
        return rows
    return []


def _groups(blocks: Iterable[Array], kind: str, is_above: bool, start: int) -> Iterator[range]:
    """The rows of each group with its summary, for as long as one group follows another."""
    held, first_row = None, 0
    for block in chain(blocks, [None]):
        if block is not None:
            held = block if held is None else np.concatenate([held, block])
        while held is not None and len(held) > (1 if block is None else _LONGEST_UNLABELLED_GROUP):
            if first_row < start:
                size = 0
            # Most groups are short, and a short look is quick.
            elif not (
                size := _group_size(held[:32], kind, is_above)
                or _group_size(held[: _LONGEST_UNLABELLED_GROUP + 1], kind, is_above)
            ):
                return
            if size:
                yield range(first_row, first_row + size + 1)
            held, first_row = held[size + 1 :], first_row + size + 1


@np.errstate(all="ignore")
def _group_size(rows: Array, kind: str, is_above: bool) -> int:
    """How many of the first rows the one above or below them sums up, beyond chance; or 0."""
    members, claimed = (rows[1:], rows[:1]) if is_above else (rows[:-1], rows[1:])
    sums, counts = np.nancumsum(members, axis=0), np.cumsum(~np.isnan(members), axis=0)
    # A first, cheap test rules out nearly every table.
    true = sums if kind == SUM else sums / counts
    n_needed = max(2, rows.shape[1] / 2 if kind == SUM else rows.shape[1])
    errors = np.abs(true / claimed - 1)
    if not np.any(np.sum(errors <= (1e-3 if kind == SUM else 0.02), axis=1) >= n_needed):
        return 0
    agrees = _agrees(kind, claimed, sums, counts)
    spans = (
        np.abs(claimed)
        if kind == SUM
        else np.fmax.accumulate(members) - np.fmin.accumulate(members)
    )
    chances = np.maximum(_tolerance(kind, claimed), last_digit(claimed)) / spans
    chance = np.where(agrees, np.minimum(chances, 1), 1).prod(axis=1)
    sizes = 1 + np.flatnonzero((agrees.sum(axis=1) >= n_needed) & (chance <= 1e-3))
    # A row that only repeats the one before it is a group of one if nothing longer fits.
    sizes = sizes[sizes > 1] if len(sizes) > 1 else sizes
    if not len(sizes):
        return 0
    return int(sizes[np.argmin(np.sum(errors, axis=1, where=agrees)[sizes - 1]) if is_above else 0])
