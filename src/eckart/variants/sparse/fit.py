"""Sparse PCA: components that each use few of the columns."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_k, check_not_negative, warn_unconverged
from eckart.decompose import K, Options, fit, prepare
from eckart.names import column_names
from eckart.numerics.algebra import singular_pairs
from eckart.numerics.signs import oriented
from eckart.results.decomposition import scaling_words, solver_notes
from eckart.results.model import Model
from eckart.results.result import Grid, Summary, check_shapes
from eckart.scatter import Moments
from eckart.schema import record
from eckart.solvers.choose_k.rules import count_by_rule
from eckart.solvers.problem import too_many_components
from eckart.sources.source import Source
from eckart.system.threads import single_threaded_blas
from eckart.variants.sparse.counts import adjusted_variances, by_counts, standing_out
from eckart.variants.sparse.penalty import penalised, pivots, unit_rows
from eckart.variants.tabular import model_fields, padded

if TYPE_CHECKING:
    from eckart.present.plots.variants import SparsePlots

TOLERANCE = 1e-9
MOST_SWEEPS = 5000


@record
class SparseModel(Model):
    """A `Model` whose components have exact zeros, and need not be at right angles.

    Scores are the centred rows times the components, so each depends on its few columns alone.
    They may be correlated: `eigenvalues` and `explained` are adjusted, counting only the variance
    of each that the earlier ones leave.

    Attributes:
        plain: the plain PCA with as many components, for comparison. It fills missing cells.
        correlations: (p, k) of the columns with the scores, which the loadings no longer give.
    """

    kind: ClassVar[str] = "sparse"

    plain: Model
    correlations: Array
    converged: bool

    @property
    def nonzeros(self) -> Array:
        """(k,) how many columns each component uses."""
        return np.count_nonzero(self.components, axis=1)

    @property
    def plot(self) -> "SparsePlots":  # type: ignore[override]
        from eckart.present.plots.variants import SparsePlots

        return SparsePlots(self)

    def truncate(self, k: int | float) -> "SparseModel":
        """The model of the first components: a count of them, or the fewest that reach a share."""
        kept = super().truncate(k)
        return replace(
            self, **model_fields(kept), correlations=self.correlations[:, : len(kept.names)]
        )

    def inverse_transform(self, scores: Any) -> Any:
        """The rows that have these scores and lie in the components' subspace."""
        return self._dual.inverse_transform(scores)

    def reconstruction_error(self, data: Any) -> Array:
        """(n,) each row's squared distance from its reconstruction, after any scaling."""
        sizes, axes = singular_pairs(self.components.astype(FLOAT64))
        axes = axes * (sizes > 1e-10)[:, None]
        span = Model(**model_fields(self, components=axes))
        return span.reconstruction_error(self.fill(data) if self.missing == "fit" else data)

    def summary(self) -> Summary:
        k, p = self.components.shape
        rows = "" if self.n_rows is None else f"{self.n_rows:,} rows, "
        variance = zip(
            self.nonzeros, self.eigenvalues, self.explained, self.cumulative, strict=True
        )
        used = np.flatnonzero(self.components.any(axis=0))
        names = column_names(self.columns, p)
        entries = [[entry or None for entry in row] for row in self.components.T[used].tolist()]
        grids = [
            Grid(
                "Adjusted variance",
                self.names,
                ["nonzeros", "variance", "share", "cumulative"],
                list(variance),
                ["d", ".6g", ".2%", ".2%"],
            ),
            Grid("Components", [names[j] for j in used], self.names, entries),
        ]
        notes = [
            f"The components use {len(used):,} of the {p:,} columns. "
            f"As many plain components explain {self.plain.explained[:k].sum():.2%}.",
            *solver_notes(self.solver, self.converged),
        ]
        title = f"Sparse PCA ({scaling_words(self.scaled)}): {rows}{p:,} columns, {k:,} kept"
        return Summary(title, grids, notes)

    def check_loaded(self) -> None:
        super().check_loaded()
        check_shapes(
            (self.plain.mean, self.mean.shape), (self.correlations.T, self.components.shape)
        )

    @cached_property
    def _dual(self) -> Model:
        dual = np.linalg.pinv(self.components.astype(FLOAT64), rtol=1e-10).T
        return Model(**model_fields(self, components=dual.astype(self.components.dtype)))

    def _filled(self, rows: Array) -> Array:
        return self.plain.fill(rows)


class Condensed(NamedTuple):
    """Data as the few rows that have the same products, which is all that the solvers need.

    Attributes:
        whole: the plain PCA with all its components.
        root: rows whose products are the scatter matrix, over the square of `unit`.
    """

    whole: Model
    root: Array
    unit: float

    @classmethod
    def of(cls, data: Any, scale: bool, missing: Missing, ddof: float = 1) -> "Condensed":
        whole = fit(prepare(data, None, missing), Options(None, scale, True, missing, ddof=ddof))[0]
        size = whole.total_deviation or 1.0
        live = max(np.count_nonzero(whole.deviations), 1)
        root = whole.components[:live] * (whole.deviations[:live, None] / size)
        # Rounding in the components must not let a constant column into any.
        root[:, whole.std == 0] = 0
        return cls(whole, root, size * (whole.weight - whole.ddof) ** 0.5)

    def axes(self, k: int) -> Array:
        """The k leading components, with zeros for any beyond the last."""
        return padded(self.whole.components, k)


def sparse_pca(
    data: Any,
    k: K = 0.85,
    *,
    nonzeros: int | Sequence[int] | None = None,
    alpha: float | None = None,
    scale: bool = False,
    missing: Missing = "refuse",
) -> SparseModel:
    """Components that each use few of the columns, and so can be read.

    With neither `nonzeros` nor `alpha`, each component keeps the columns that stand out in it.
    That choice does not depend on the data's unit.

    Args:
        data: anything that `pca` takes, `Moments` included.
        k: a count; or a share or a rule, for as many components as `pca` would keep.
        nonzeros: how many columns each component uses: one count, or a count for each.
        alpha: the L1 penalty of scikit-learn's SparsePCA, in the data's unit. More gives sparser.
        scale: standardise the columns first.
        missing: "refuse" missing cells, "drop" their rows, or "fit" every observed cell.
    """
    k = check_k(k)
    if alpha is not None:
        check_not_negative("alpha", alpha)
        if nonzeros is not None:
            raise ValueError("nonzeros and alpha both set the sparsity: give only one of them")
    source = prepare(data, None, missing)
    condensed = Condensed.of(source, scale, missing)
    whole, root, unit = condensed
    plain = _plain(whole, source, k, nonzeros)
    axes, converged = condensed.axes(len(plain.components)), True
    with single_threaded_blas():
        if alpha is not None:
            found = penalised(root, axes, alpha / unit, TOLERANCE, MOST_SWEEPS)
            components, converged = unit_rows(found.weights), found.converged
            solver = f"L1 penalty {alpha:g}, {len(found.objectives):,} sweeps of coordinate descent"
        elif nonzeros is not None:
            components = by_counts(root, axes, _counts(nonzeros, *axes.shape))
            solver = "truncated power method"
        else:
            components = standing_out(root, axes, plain.noise_deviation / unit)
            solver = "the columns that stand out in each rotated component"
    if nonzeros is None or np.ndim(nonzeros) == 0:
        components = components[pivots(components @ root.T, len(components))]
    if not converged:
        warn_unconverged("sparse PCA")
    if alpha and (empty := np.count_nonzero(~components.any(axis=1))):
        logging.getLogger("eckart").warning(
            "alpha=%g leaves %d of the components empty: lower it, or give nonzeros", alpha, empty
        )
    components = oriented(components)
    scores = components @ root.T
    shares = adjusted_variances(scores)
    own = model_fields(
        plain,
        components=components.astype(plain.components.dtype) + 0.0,
        deviations=np.sqrt(shares) * whole.total_deviation,
        explained=shares,
        unexplained=max(1 - float(shares.sum()), 0.0),
        solver=solver,
    )
    correlations = unit_rows(root.T) @ unit_rows(scores).T
    return SparseModel(**own, plain=plain, correlations=correlations, converged=converged)


def _plain(whole: Model, source: Source | Moments, k: K, nonzeros: Any) -> Model:
    """The plain PCA with as many components as are asked for."""
    held = len(whole.components)
    if isinstance(k, int) and k > held:
        raise too_many_components(k, held)
    if isinstance(k, str):
        k = max(count_by_rule(k, whole, source), 1)
    elif not isinstance(k, int) and np.ndim(nonzeros) == 1:
        k = min(np.size(nonzeros), held)
    return whole if k is None else whole.truncate(k)


def _counts(nonzeros: Any, k: int, p: int) -> list[int]:
    counts = np.asarray(nonzeros)
    if (
        counts.dtype.kind not in "iu"
        or counts.ndim > 1
        or not ((counts >= 1) & (counts <= p)).all()
    ):
        raise ValueError(
            f"nonzeros cannot be {nonzeros!r}: give a whole number from 1 to the {p} columns, "
            "or one for each component"
        )
    if counts.ndim and len(counts) != k:
        raise ValueError(f"nonzeros has {len(counts)} counts for {k} components: give one for each")
    return np.broadcast_to(counts, k).tolist()
