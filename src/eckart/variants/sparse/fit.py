"""Sparse PCA: components that each use few of the columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.checks import (
    Missing,
    check_choice,
    check_k,
    check_not_negative,
    warn_unconverged,
)
from eckart.decompose import K, open_for_steps, parse_steps, pca, prepare
from eckart.messages import Remark, argument, log
from eckart.numerics.signs import SignRule, oriented
from eckart.results.model import Model
from eckart.solvers.choose_k.rules import leading_components
from eckart.steps.divisors import Scale
from eckart.steps.step import Steps
from eckart.system.blas import single_threaded_blas
from eckart.variants.sparse.counts import adjusted_variances, by_counts, standing_out
from eckart.variants.sparse.penalty import penalised, pivots
from eckart.variants.sparse.result import SparseModel
from eckart.variants.vectors import padded, unit_rows

TOLERANCE = 1e-9
MOST_SWEEPS = 5000
EMPTY = "{@alpha} {alpha:g} leaves {count} of the components empty: lower it, or give {@nonzeros}."


class Condensed(NamedTuple):
    """A square root of the scatter matrix, which is all that the solvers need of the data.

    Attributes:
        whole: the plain PCA with all its components.
        root: R such that RᵀR is the scatter matrix, over the square of `unit`.
    """

    whole: Model
    root: Array
    unit: float

    @classmethod
    def of(
        cls, data: Any, steps: Steps, scale: Scale, missing: Missing, ddof: float = 1
    ) -> "Condensed":
        whole = pca(data, steps=steps, scale=scale, missing=missing, ddof=ddof)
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
    steps: Any = (),
    meta: Any = None,
    scale: Scale = False,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
) -> SparseModel:
    """Components that each use few of the columns, and so can be read.

    With neither `nonzeros` nor `alpha`, each component keeps the columns that stand out in it.
    That choice does not depend on the data's unit.

    Args:
        data: anything that `pca` takes, `Moments` included.
        k: a count; or a share or a rule, for as many components as `pca` would keep.
        nonzeros: how many columns each component uses: one count, or a count for each.
        alpha: the L1 penalty of scikit-learn's SparsePCA, in the data's unit. More gives sparser.
        steps: what is done to the rows first, as for `pca`.
        meta: a sample sheet with the columns that the step regress names, as for `pca`.
        scale: standardise the columns first. It may also be "pareto", or a divisor
            for each column.
        weights: how many times each row counts, as for `pca`.
        missing: "refuse" missing cells, "drop" their rows, or "fit" every observed cell.
        sign: "max" makes each component's largest entry positive, and "sum" its sum.

    Examples:
        >>> model = eckart.sparse_pca("examples/wine.csv", 3, nonzeros=4, scale=True)
        >>> model.nonzeros.tolist()
        [4, 4, 4]
    """
    k = check_k(k)
    check_choice("sign", sign, ("max", "sum"))
    if alpha is not None:
        check_not_negative("alpha", alpha)
        if nonzeros is not None:
            both = f"{argument('nonzeros')} and {argument('alpha')}"
            raise ValueError(f"{both} both set the sparsity: give only one of them")
    steps = parse_steps(steps)
    source = prepare(open_for_steps(data, steps, meta), weights)
    condensed = Condensed.of(source, steps, scale, missing)
    whole, root, unit = condensed
    count_for_each = nonzeros is not None and np.ndim(nonzeros) == 1
    if count_for_each and not isinstance(k, int | str):
        k = min(np.asarray(nonzeros).size, whole.k)
    plain = leading_components(whole, k, source if steps else prepare(source, None, missing))
    axes, converged = condensed.axes(plain.k), True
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
    if not count_for_each:
        components = components[pivots(components @ root.T, len(components))]
    if not converged:
        warn_unconverged("sparse PCA")
    remarks = [said for said in plain.remarks if said.code != "eigenvalues-tie"]
    if alpha and (empty := int(np.count_nonzero(~components.any(axis=1)))):
        remarks.append(Remark("components-empty", EMPTY, count=empty, alpha=alpha))
        log(remarks[-1])
    components = oriented(components, sign)
    scores = components @ root.T
    shares = adjusted_variances(scores)
    return SparseModel(
        model=plain,
        components=components.astype(plain.components.dtype) + 0.0,
        deviations=np.sqrt(shares) * whole.total_deviation,
        explained=shares,
        unexplained=max(1 - float(shares.sum()), 0.0),
        correlations=unit_rows(root.T) @ unit_rows(scores).T,
        solver=solver,
        converged=converged and plain.converged,
        fit_remarks=tuple(remarks),
    )


def _counts(nonzeros: Any, k: int, p: int) -> list[int]:
    counts, name = np.asarray(nonzeros), argument("nonzeros")
    if (
        counts.dtype.kind not in "iu"
        or counts.ndim > 1
        or not ((counts >= 1) & (counts <= p)).all()
    ):
        raise ValueError(
            f"{name} cannot be {nonzeros!r}: give a whole number from 1 to the {p} columns, "
            "or one for each component"
        )
    if counts.ndim and len(counts) != k:
        raise ValueError(f"{name} has {len(counts)} counts for {k} components: give one for each")
    return np.broadcast_to(counts, k).tolist()
