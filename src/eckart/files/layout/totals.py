"""Rows of totals or averages. A label raises the doubt, and arithmetic settles it."""

import re
from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.numerals import WORD, Cell, kind_of, text_of

SUM, MEAN, SPREAD = "sum", "mean", "spread"

_LABELS = {
    SUM: "total totals totale subtotal grandtotal sum summe somme gesamt insgesamt "
    "合计 总计 小计 总和 全国",
    MEAN: "mean means average avg moyenne mittelwert promedio 平均 平均值 平均数 均值",
    SPREAD: "sd std stdev stddev standarddeviation se sem stderr standarderror var variance cv rsd "
    "min minimum max maximum range median count n 标准差 方差 最小值 最大值 中位数",
}
_SUMMARIES = {label: kind for kind, labels in _LABELS.items() for label in labels.split()}


def label_of(cells: Sequence[Cell]) -> str:
    return next((text_of(cell) for cell in cells[:3] if kind_of(cell) == WORD), "")


def summary_in(cells: Sequence[Cell]) -> str | None:
    """The kind of summary that a row is labelled as, if any: Total, Std. Dev., Mean (n = 8)."""
    return _SUMMARIES.get(re.sub(r"(?<=.)[(（].*|[\s.:：%*]", "", label_of(cells)[:100].lower()))


def is_total(cells: Sequence[Cell]) -> bool:
    """Whether a row is labelled as a summary that arithmetic can confirm."""
    return summary_in(cells) in (SUM, MEAN)


@np.errstate(all="ignore")
def doubles(row: Array, neighbour: Array) -> bool:
    """Whether a row is twice its neighbour. In such a series, each is the sum of those before."""
    ratios = (row / neighbour)[(row != 0) & ~np.isnan(row)]
    return bool(np.all(np.abs(ratios - 2) <= 0.02))


def last_digit(claimed: Array) -> Array:
    """For each row, the unit of the last decimal that any of its numbers has."""
    units = 10.0 ** -np.arange(7)
    scaled = np.nan_to_num(claimed)[..., None] / units
    is_finer = (np.abs(scaled - np.round(scaled)) > 1e-6).any(axis=-2, keepdims=True)
    return units[np.minimum(is_finer.sum(axis=-1), len(units) - 1)]


class Tally:
    """The sum and the count of each variable's numbers, in the rows so far."""

    def __init__(self, n_variables: int) -> None:
        self.sums, self.counts = np.zeros(n_variables), np.zeros(n_variables, int)

    @np.errstate(all="ignore")
    def add(self, values: Array) -> None:
        sums, counts = values.sum(axis=0), len(values)
        if np.isnan(sums).any():
            known = ~np.isnan(values)
            sums, counts = values.sum(axis=0, where=known), known.sum(axis=0)
        self.sums += sums
        self.counts += counts

    @np.errstate(all="ignore")
    def _errors(self, kind: str, row: Array) -> Array:
        """How far off a summary is in each column; NaN where that cannot be told."""
        true = self.sums / (1 if kind == SUM else self.counts)
        return np.where((self.counts > 1) & (self.sums != 0), np.abs(row / true - 1), np.nan)

    def lacks(self, row: Array, kind: str, summary: Array) -> bool:
        """Whether a summary counts this row too: Sweden's SE, say, and not a standard error."""
        more = deepcopy(self)
        more.add(row[None])
        before, after = (tally._errors(kind, summary) + 1e-12 for tally in (self, more))
        return bool(np.sum(after < before / 2) > np.sum(before < after / 2) + len(row) / 4)

    def confirms(self, kind: str, row: Array) -> bool:
        """Whether a row that was not added is the summary that its label claims."""
        errors = self._errors(kind, row)
        agrees = errors[~np.isnan(errors)] <= 0.01
        # Rates do not add up, so one sum is enough; one mean could be met by chance.
        return bool(agrees.any() if kind == SUM else 2 * agrees.sum() > agrees.size)
