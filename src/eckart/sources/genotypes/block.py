"""Genotypes as a block that is never unpacked whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array, slices
from eckart.files.genotypes.cohort import ABSENT, Cohort
from eckart.files.genotypes.sites import Sites
from eckart.files.genotypes.stores import HELD_BYTES
from eckart.files.table import Table
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.numerics.genotype_products import CallMatrix
from eckart.numerics.gram import Arithmetic, CrossProducts, cross_products
from eckart.numerics.packed_calls import COPIES, MISSING, codes_of, unpack
from eckart.scatter import Moments, Spread
from eckart.sources.block import PART_VALUES, Block, scattered
from eckart.sources.dense import Dense
from eckart.sources.file_progress import Progress
from eckart.sources.source import Centring, Costs, Method
from eckart.system.memory import require_memory
from eckart.system.threads import map_blocks

# In the operations of `Costs`: a call's product with one vector, by the kernels and by NumPy; and
# its unpacking. The kernels' tables for a variant take as long as so many samples.
KERNEL_COST, NUMPY_COST, UNPACKING_COST = 3.5, 25.0, 250.0
TABLE_SAMPLES = 500


@dataclass(frozen=True, eq=False)
class Calls:
    """A cohort's calls as numbers.

    Attributes:
        table: (p, 4) the number that each code stands for at each variant.
        is_counts: whether those are the copies of an allele, with NaN for a missing call.
        offered: the cohort before variants were left out of a fit, which a model may still use.
        remarks: on what was left out.
    """

    cohort: Cohort
    table: Array
    is_counts: bool = True
    offered: Cohort | None = None
    remarks: tuple[Remark, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cohort.samples), len(self.table)

    def __getitem__(self, rows: slice | Array) -> "Calls":
        return replace(self, cohort=self.cohort.with_samples(rows), offered=None)


class Genotypes(Block):
    """Samples by variants. A cell counts the copies of an allele, and is NaN for a missing call."""

    values: Calls

    @classmethod
    def of(cls, cohort: Cohort, swapped: Array | bool = False, **fields: Any) -> Self:
        """The copies of each variant's first allele, or of its second where it is `swapped`."""
        table = np.where(np.reshape(swapped, (-1, 1)), 2 - COPIES, COPIES)
        calls = Calls(cohort, np.broadcast_to(table, (len(cohort.ids), 4)), **fields)
        labels, ids = cohort.labels, tuple(cohort.ids.tolist())
        named = dict(zip(labels.headings, labels.columns, strict=True))

        def as_table(rows: Array, names: Names | None) -> Table:
            headings = tuple(map(str, column_names(names, rows.shape[1])))
            table = Table(rows, headings, cohort.samples, "IID", name=cohort.name)
            return (
                replace(table, others=named, label_columns=(*named,)) if "FID" in named else table
            )

        return cls(calls, None, ids, labels, as_table)

    @property
    def cohort(self) -> Cohort:
        return self.values.cohort

    @property
    def sites(self) -> Sites | None:
        return self.cohort.sites if self.values.is_counts else None

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """Which variants were left out, and why."""
        return self.values.remarks

    @cached_property
    def others(self) -> dict[str, Array]:  # type: ignore[override]
        return {} if self.cohort.families is None else {"FID": self.cohort.families}

    def standardised(self) -> tuple[Self, Array, Array]:
        """(g - 2f) / sqrt(2f(1 - f)), with 0 for a missing call; and that mean and divisor."""
        copies = np.nan_to_num(self.values.table)
        called = np.delete(self._counts, MISSING, axis=1).sum(axis=1)
        mean = np.vecdot(self._counts, copies) / np.where(called > 0, called, 1)
        variance = mean * (1 - mean / 2)
        scale = np.sqrt(variance, out=np.ones_like(mean), where=variance > 0)
        table = (copies - mean[:, None]) / scale[:, None]
        table[:, MISSING] = 0
        return self._with_table(table), mean, scale

    def filled(self, mean: Array) -> Self:
        """With each variant's `mean` in place of its missing calls."""
        table = self.values.table.copy()
        table[:, MISSING] = mean
        return self._with_table(table)

    @cached_property
    def gaps(self) -> Array:
        """(n,) how many cells each sample lacks."""
        is_gap = np.isnan(self.values.table)
        if not (self.values.is_counts and self.cohort.counts[:, MISSING].any()):
            return np.zeros(self.n_rows)
        return self._matrix(is_gap).times(np.ones((self.n_columns, 1), FLOAT32))[:, 0]

    def gap_masks(self, samples: Array) -> tuple[Array, Iterator[Array]]:
        """The variants that the file has, and for each of the samples whether it lacks them."""
        present = np.flatnonzero(self.cohort.places != ABSENT)
        cohort = self.cohort.with_variants(present)

        def masks() -> Iterator[Array]:
            for group in slices(0, len(samples), HELD_BYTES // len(present) + 1):
                lacks = np.empty((group.stop - group.start, len(present)), bool)

                def mark(run: slice, lacks: Array = lacks, chosen: Array = samples[group]) -> None:
                    lacks[:, run] = (codes_of(cohort.read(run), chosen) == MISSING).T

                map_blocks(mark, len(present), self._unpacked_length)
                yield from lacks

        return present, masks()

    def incomplete(self) -> Array:
        return self.gaps > 0

    def check_cells(self, *, allow_missing: bool = False) -> None:
        if not allow_missing and self.gaps.any():
            super().check_cells()

    def select(self, positions: Any) -> Self:
        cohort = self.cohort.with_variants(np.asarray(positions))
        calls = replace(
            self.values, cohort=cohort, table=self.values.table[positions], offered=None
        )
        return type(self)(calls, self.weights, tuple(cohort.ids), self.labels, self.wrap_output)

    def to_numpy(self) -> Array:
        job = f"unpacking the calls of {self.n_rows:,} samples at {self.n_columns:,} variants"
        require_memory(8.0 * self.n_rows * self.n_columns, job, "choose fewer, or use pca")
        rows = np.empty((self.n_columns, self.n_rows), FLOAT32)
        table = self.values.table.astype(FLOAT32)

        def fill(run: slice) -> None:
            rows[run] = unpack(self.cohort.read(run), table[run], self.n_rows)

        map_blocks(fill, self.n_columns, self._unpacked_length)
        return rows.T

    def parts(self, width: int) -> Iterator[Self]:
        # Each choice of samples reads the whole file, so the parts come from larger choices.
        for group in slices(0, self.n_rows, 2 * HELD_BYTES // self.n_columns + 1):
            yield from Block.parts(self.take(group), width)

    def sample(self, count: int, width: int | None = None) -> Array:
        chosen = self
        if width is not None and width < self.n_columns:
            chosen = self.select(scattered(self.n_columns, width))
        return Block.sample(chosen, count)

    def costs(self) -> Costs:
        n, p = self.n_rows, self.n_columns
        has_kernels = self._matrix(self.values.table).has_kernels()
        product = p * (KERNEL_COST * (n + TABLE_SAMPLES) if has_kernels else NUMPY_COST * n)
        gram, row_gram = (float(n) * p * (side + 2 * UNPACKING_COST) for side in (p, n))
        return Costs(0.0, gram, product, row_gram, dual_aspect_ratio=1.0)

    def project(self, matrix: Array, origin: Array, offset: Array | None = None) -> Array:
        centre = origin if offset is None else origin + offset
        return self._matrix(self.values.table - centre[:, None]).times(matrix).astype(matrix.dtype)

    def product(self, vectors: Array, centring: Centring) -> Array:
        matrix = self._centred(centring)
        scores = self._shown(CallMatrix.times, matrix, vectors.T)
        if self.weights is not None:
            scores *= self.weights[:, None]
        return self._shown(CallMatrix.transposed_times, matrix, scores.astype(vectors.dtype)).T

    def row_product(self, centring: Centring) -> Callable[[Array], Array]:
        matrix = self._centred(centring)
        return lambda vectors: self._shown(CallMatrix.row_gram_times, matrix, vectors.T).T

    def combine_rows(self, coefficients: Array, centring: Centring) -> Array:
        return np.ascontiguousarray(self._centred(centring).transposed_times(coefficients.T).T)

    def row_gram(self, centring: Centring, arithmetic: Arithmetic) -> CrossProducts:
        # Equal runs would round alike in int16.
        arithmetic = "float64" if arithmetic == "float64" else "float32"
        table, n = self._centred(centring).values.astype(arithmetic), self.n_rows
        total, least_exact = np.zeros((n, n)), 0.0
        for run in slices(0, self.n_columns, max(2 * PART_VALUES // n, 4096)):
            rows = unpack(self.cohort.read(run), table[run], n)
            part = cross_products(rows, np.zeros(n), arithmetic)
            total += part.gram
            least_exact = max(least_exact, part.unit_roundoff)
        return part._replace(gram=total, unit_roundoff=least_exact)

    def moments(self, method: Method) -> Moments:
        return reduce(add, (part.moments(method) for part in self._dense_parts()))

    def residual_squares(self, vectors: Array, centring: Centring) -> float:
        matrix = self._centred(centring)
        scores, total = matrix.times(vectors.T.astype(FLOAT64)), np.zeros(self.n_rows)
        for run in slices(0, self.n_columns, self._unpacked_length):
            rows = unpack(matrix.read(run), matrix.values[run], self.n_rows)
            total += np.square(rows - vectors[:, run].T @ scores.T).sum(axis=0)
        return float(total.sum() if self.weights is None else total @ self.weights)

    def _dense_parts(self) -> Iterator[Block]:
        # In float32, standardised calls would be rounded before any route saw them.
        for part in self.parts(self.n_columns):
            rows = unpack(part.cohort.read(slice(None)), self.values.table, part.n_rows)
            dense = part.with_values(rows.T, self.columns)
            dense.dtype = self.dtype
            yield dense

    def _spread(self) -> Spread:
        counts = self._counts
        table = np.where(counts > 0, self.values.table, 0.0)
        # The commonest value is exact for a variant that does not vary.
        commonest = np.take_along_axis(table, counts.argmax(axis=1)[:, None], axis=1)
        table -= commonest
        sums, squares = np.vecdot(counts, table), np.vecdot(counts, table**2)
        return Spread.of_sums(self.n_rows, self.weight, commonest[:, 0], sums, squares)

    def _cross_products(self, arithmetic: Arithmetic) -> tuple[Array, CrossProducts]:
        return Dense(self.to_numpy(), self.weights)._cross_products(arithmetic)

    def _peaks(self) -> Array:
        return np.abs(np.where(self.cohort.counts > 0, self.values.table, 0.0)).max(axis=1)

    def _divided(self, unit: Array) -> Self:
        return self._with_table(self.values.table / unit[:, None])

    def _precision(self) -> np.dtype[Any]:
        return FLOAT32

    def _kind_holding(self, values: Any) -> type[Block]:
        return Dense

    @cached_property
    def _counts(self) -> Array:
        """(p, 4) the weight of the samples that have each code."""
        if self.weights is None:
            return self.cohort.counts.astype(FLOAT64)
        has_code = (self._matrix(np.tile(code, (self.n_columns, 1))) for code in np.eye(4))
        weights = self.weights.astype(FLOAT64)[:, None]
        return np.hstack([matrix.transposed_times(weights) for matrix in has_code])

    @property
    def _unpacked_length(self) -> int:
        """How many variants to unpack at a time."""
        return PART_VALUES // 4 // max(self.n_rows, 1) + 16

    @cached_property
    def _progress(self) -> Progress:
        return Progress(self.cohort.name)

    def _shown(self, product: Callable[..., Array], matrix: CallMatrix, vectors: Array) -> Array:
        """A product, which is one pass over the calls, with a progress bar."""
        lengths: list[int] = []

        def read(run: slice) -> Array:
            lengths.append(run.stop - run.start)
            show(sum(lengths) / self.n_columns)
            return matrix.read(run)

        with self._progress.one_pass() as show:
            return product(matrix._replace(read=read), vectors)

    def _with_table(self, table: Array) -> Self:
        calls = replace(self.values, table=table, is_counts=False)
        return type(self)(calls, self.weights, self.columns, self.labels, self.wrap_output)

    def _matrix(self, table: Array) -> CallMatrix:
        return CallMatrix(self.cohort.read, table, self.n_rows)

    def _centred(self, centring: Centring) -> CallMatrix:
        """Z. The pass for the means has refused any missing cell, so no sample has a NaN's code."""
        centred = self.values.table.T - (centring.origin + centring.offset)
        return self._matrix(np.nan_to_num(centring.divided(centred).T, copy=False))
