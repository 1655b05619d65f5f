"""What Tucker and PARAFAC share: a tensor with missing cells, and a model of its slices."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array, precision_of
from eckart.names import Names
from eckart.numerics.algebra import singular_pairs
from eckart.results.result import Grid
from eckart.schema import record
from eckart.system.threads import map_blocks
from eckart.variants.pursuit.low_rank import fitted_together, weighted_fit
from eckart.variants.stacks import StackVariant, check_finite, read_stack, require_copies
from eckart.variants.tensors.products import in_safe_units, squared_norm, thin_product

if TYPE_CHECKING:
    from eckart.present.plots.tensors import TensorPlots

INFINITY_CURE = "correct it, or set it to NaN if it was not observed"


class Observed(NamedTuple):
    """A float64 tensor over `unit`, with zeros at `holes`: the flat places of missing cells."""

    values: Array
    holes: Array
    total: float
    unit: float
    columns: Names | None

    def filled(self, guesses: Array | float) -> Array:
        """With these in the holes. Where there are any, it is a copy."""
        return _with_cells(self.values, self.holes, guesses) if self.holes.size else self.values

    def roughly_filled(self) -> Array:
        """With the mean of the observed cells in the holes."""
        observed = self.values.size - self.holes.size
        return self.filled(self.values.sum() / observed if self.holes.size else 0.0)


def read_tensor(tensor: Any) -> Observed:
    (values, columns), holes = read_stack(tensor, "tensor"), np.empty(0, np.intp)
    if values.ndim < 2:
        raise ValueError(f"a tensor needs two or more axes, and this has the shape {values.shape}")
    require_copies(values, 1 if values.dtype == FLOAT64 and values.flags.c_contiguous else 2)
    values = np.ascontiguousarray(values, FLOAT64)
    total = squared_norm(values)
    if not np.isfinite(total):
        check_finite(values, INFINITY_CURE, allow_missing=True)
    if np.isnan(total):
        missing = np.isnan(values)
        _check_slices(missing)
        require_copies(values, 5 + 14 * np.count_nonzero(missing) / missing.size)
        holes = np.flatnonzero(missing)
        values = _with_cells(values, holes, 0.0)
        total = squared_norm(values)
    values, total, unit = in_safe_units(values, total)
    return Observed(values, holes, total, unit, columns)


def _with_cells(tensor: Array, places: Array, values: Array | float) -> Array:
    """A copy with other values at these flat places. A mask would take several times as long."""
    changed = tensor.copy()
    changed.reshape(-1)[places] = values
    return changed


def _check_slices(missing: Array) -> None:
    for axis in range(missing.ndim):
        empty = missing.all(axis=tuple(a for a in range(missing.ndim) if a != axis))
        if empty.any():
            raise ValueError(
                f"index {empty.argmax()} of axis {axis} has no observed cell, "
                "so nothing can be said about it: leave it out"
            )


@record
class MultiwayModel(StackVariant):
    """A tensor whose slices along the first axis, the samples, are sums of k components.

    Attributes:
        factors: a (size, rank) matrix for each axis.
        explained: (k,) the share of the observed cells' sum of squares that each component adds
            to those before it. Their sum is the fit.
        n_missing: the cells that were not observed.
    """

    prefix: ClassVar[str] = "C"

    factors: list[Annotated[Array, "_ _"]]
    explained: Annotated[Array, "k"]
    n_missing: int

    @property
    def components(self) -> Array:
        """(k, *shape[1:]) the patterns of unit size that a sample is made of."""
        raise NotImplementedError

    @property
    def scores(self) -> Array:
        """(shape[0], k) how much of each component the fitted samples hold."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.factors))

    @property
    def cumulative(self) -> Array:
        return np.minimum(np.cumsum(self.explained), 1.0)

    @property
    def n_rows(self) -> int:
        return self.shape[0]

    @property
    def plot(self) -> "TensorPlots":
        from eckart.present.plots.tensors import TensorPlots

        def scores_of(samples: Any) -> Any:
            return self.scores if samples is None else np.atleast_2d(self.transform(samples))

        return TensorPlots(self._shown, scores_of, self.factors, self.prefix)

    def to_array(self) -> Array:
        """The fitted tensor, with an estimate in each missing cell."""
        return self.inverse_transform(self.scores)

    def check_loaded(self) -> None:
        if len(self.factors) < 2 or not all(self.shape) or self.factors[0].shape[1] != self.k:
            raise ValueError("factors that are too few, empty, or do not match the shares")
        super().check_loaded()

    @property
    def _sample_shape(self) -> tuple[int, ...]:
        return self.shape[1:]

    def _scores_of(self, samples: Array) -> Array:
        """The scores that best fit the observed cells."""
        basis, to_scores = self._basis
        rows = samples.reshape(len(samples), len(basis))
        with np.errstate(invalid="ignore"):
            found = thin_product(rows, basis)
        if not np.isfinite(found).all():
            check_finite(samples, INFINITY_CURE, allow_missing=True)
            incomplete = np.flatnonzero(np.isnan(found[:, 0]))

            def refit(block: slice) -> None:
                found[incomplete[block]] = _fit_observed(rows[incomplete[block]], basis.T)

            map_blocks(refit, len(incomplete), fitted_together(*basis.T.shape))
        return (found @ to_scores).astype(precision_of(samples.dtype), copy=False)

    def _samples_of(self, scores: Array) -> Array:
        check_finite(scores, INFINITY_CURE, allow_missing=True)
        samples = thin_product(scores, self.components.reshape(self.k, -1))
        return samples.reshape(len(samples), *self._sample_shape)

    @cached_property
    def _basis(self) -> tuple[Array, Array]:
        """Orthonormal columns that span the components, and the map from there to scores."""
        patterns = self.components.reshape(len(self.explained), -1)
        sizes, axes = singular_pairs(patterns)
        kept = max(int(np.count_nonzero(sizes > 1e-14 * sizes[0])), 1)
        basis = np.ascontiguousarray(axes[:kept].T)
        return basis, np.linalg.pinv(patterns @ basis)

    def _title(self, method: str) -> str:
        missing = f", {self.n_missing:,} cells missing" if self.n_missing else ""
        return (
            f"{method} of a {' x '.join(map(str, self.shape))} tensor (not centred{missing}): "
            f"fit {self.cumulative[-1]:.3%}"
        )

    def _grid(self, sizes: Array) -> Grid:
        cells = np.column_stack([sizes, self.explained, self.cumulative])
        headings, formats = ["weight", "share", "cumulative"], [".6g", ".3%", ".3%"]
        return Grid("Sum of squares", self.names, headings, cells, formats)


def _fit_observed(rows: Array, axes: Array) -> Array:
    """Coordinates on orthonormal axes by least squares; NaN for a row without any observed cell."""
    seen = rows == rows
    # These two turn NaN into zero, far sooner than a mask would.
    cells = np.add(np.fmax(rows, 0), np.fmin(rows, 0), dtype=FLOAT64)
    found = weighted_fit(cells, seen, axes)
    return np.where(seen.any(axis=1, keepdims=True), found, np.nan)
