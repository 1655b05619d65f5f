"""Kernel PCA (Schölkopf, Smola and Müller)."""

from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import (
    Missing,
    check_choice,
    check_count,
    check_k,
    check_not_negative,
    k_name,
    warn_unconverged,
)
from eckart.decompose import pca
from eckart.messages import Remark, argument, log
from eckart.numerics.signs import signs
from eckart.sources.block import scattered
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory
from eckart.steps.divisors import Scale, divisors_by, is_switch
from eckart.system.blas import single_threaded_blas
from eckart.variants.kernel.eigenpairs import Count
from eckart.variants.kernel.exact import Expansion, exact
from eckart.variants.kernel.functions import KERNELS, Kernel, kernel_for
from eckart.variants.kernel.landmarks import by_landmarks, choose_landmarks
from eckart.variants.kernel.result import KernelModel
from eckart.variants.training import Training
from eckart.variants.vectors import padded

METRICS = {"rbf": "sqeuclidean", "laplacian": "cityblock"}
# With gamma this many times too large no two rows are alike; too small, and the kernel is linear.
MISMATCH = 1e3
FAR_OFF = "1 / the number of columns is far off as gamma in this unit: took {gamma:.3g} instead."
ALL_UNLIKE = (
    "With a gamma of {gamma:.3g}, the kernel finds hardly any two rows alike: "
    "standardise the columns, or pass {@gamma=scale}."
)


def kernel_pca(
    data: Any,
    k: Count = 2,
    *,
    kernel: str | Callable[[Array, Array], Any] = "rbf",
    gamma: float | str | None = "scale",
    landmarks: int | None = None,
    degree: float = 3,
    coef0: float = 1,
    steps: Any = (),
    meta: Any = None,
    scale: Scale = False,
    weights: Any = None,
    missing: Missing = "refuse",
    seed: int = 0,
) -> KernelModel:
    """Principal components in the feature space of a kernel, which can follow curved structure.

    Args:
        data: rows, of any kind that `pca` takes but a summary; or a square kernel matrix.
        k: a count, a share of the variance in feature space, or None for all that have any.
        kernel: "rbf", "linear", "poly", "sigmoid", "cosine" or "laplacian", as scikit-learn
            defines them; "precomputed"; or a function of two rows, or of two blocks of rows.
        gamma: the kernel's coefficient. "scale" is 1 / the total variance, which gives the
            same result in any unit. None is 1 / the number of columns, as in scikit-learn, unless
            the unit makes that useless for "rbf" or "laplacian": "scale" then takes its place.
        landmarks: None for an exact fit, which holds half of the n x n kernel matrix; or how
            many points to approximate it through.
        degree: the power in "poly".
        coef0: the constant in "poly" and "sigmoid".
        steps: what is done to the rows first, as for `pca`.
        meta: a sample sheet with the columns that the step regress names, as for `pca`.
        scale: standardise the columns first. It may also be "pareto", or a divisor
            for each column.
        weights: how many times each row counts, as for `pca`.
        missing: "refuse" missing cells, "drop" their rows, or "fit", which fills them by PCA.
        seed: picks the landmarks.

    Examples:
        >>> model = eckart.kernel_pca("examples/wine.csv", 2, scale=True)
        >>> np.shape(model.transform("examples/wine.csv"))
        (178, 2)
    """
    _check_arguments(k, kernel, gamma, landmarks, degree, coef0)
    if kernel == "precomputed":
        if steps or not is_switch(scale) or scale or landmarks is not None or weights is not None:
            raise ValueError("a precomputed kernel takes no steps, scale, landmarks or weights")
        data = _precomputed(data)
    training = Training.of(data, missing, weights, steps=steps, meta=meta, scale=scale)
    is_scaled = training.scale is not False
    table, filler = (training.rows, None) if kernel == "precomputed" else training.filled()
    rows, n = table.values, len(table.values)
    if isinstance(k, Integral) and int(k) > min(n, landmarks or n):
        raise ValueError(
            f"{k_name()} is {k}, but {min(n, landmarks or n)} "
            f"{'rows' if (landmarks or n) >= n else 'landmarks'} give no more components than that"
        )
    count = int(k) if isinstance(k, Integral) else k
    mean, divisor, deviations = _standardisation(table, training.scale)
    rows = (rows - mean) / divisor if is_scaled else rows
    centre = np.zeros(len(mean)) if is_scaled else mean
    gamma = _coefficient(gamma, kernel, rows, centre, deviations)
    single = table.dtype != FLOAT64
    with np.errstate(over="ignore", invalid="ignore"):
        chosen = kernel_for(rows, kernel, centre, gamma=gamma, degree=degree, coef0=coef0)
        support, found = _expand(
            rows,
            chosen,
            count,
            weights=table.weights,
            landmarks=landmarks,
            seed=seed,
            single=single,
        )
    if not found.converged:
        warn_unconverged("the kernel's eigenvectors")
    # A constant column is part of every product of rows, unless it is centred away.
    effects = deviations if is_scaled or kernel in (*METRICS, "linear") else divisor
    return KernelModel(
        **training.fields,
        eigenvalues=found.values / (table.weight - 1),
        explained=found.values / (max(found.total, found.values.sum()) or 1.0),
        support=support,
        coefficients=found.coefficients,
        bias=found.bias,
        kernel=chosen.name,
        gamma=gamma,
        degree=float(degree),
        coef0=float(coef0),
        origin=chosen.origin,
        function=chosen.function,
        mean=mean,
        scale=divisor,
        **training.scaling,
        single_precision=single,
        filler=filler,
        solver=found.route,
        converged=found.converged and (filler is None or filler.converged),
        fit_remarks=(*training.remarks(effects, filler), *_remarks_on(found, chosen, table)),
    )


def _standardisation(rows: Dense, scale: Scale) -> tuple[Array, Array, Array]:
    """The columns' means, their divisors, and their standard deviations once divided."""
    spread = rows.spread()
    std = np.sqrt(spread.squares / (rows.weight - 1)) * spread.units
    divisor = divisors_by(scale, np.where(std > 0, std, 1.0))
    deviation = float(np.hypot.reduce(std / divisor))
    if deviation and not 1e-140 < deviation < 1e140:
        raise ValueError(
            f"the data's spread is {deviation:.1e}, whose square a kernel cannot hold: "
            f"pass {argument('scale', True)}, or change the unit"
        )
    return (spread.origin + spread.offset) * spread.units, divisor, std / divisor


def _coefficient(
    gamma: float | str | None, kernel: Any, rows: Array, mean: Array, deviations: Array
) -> float:
    if gamma is not None and not isinstance(gamma, str):
        return float(gamma)
    usual = 1 / len(deviations)
    # The Laplacian kernel adds up distances, where the others add up squares.
    spread = float(deviations.sum() if kernel == "laplacian" else deviations @ deviations)
    if gamma == "scale":
        if kernel == "sigmoid":
            # The products of rows that lie far from zero would all be where tanh is flat.
            spread = max(spread, float(np.hypot.reduce(mean)) ** 2)
        return 1 / (spread or 1.0)
    too_small = 0 < usual * spread < 1 / MISMATCH
    too_large = usual * spread > MISMATCH
    if kernel not in METRICS or not (too_small or (too_large and _all_unlike(rows, kernel, usual))):
        return usual
    log(Remark("gamma-replaced", FAR_OFF, gamma=1 / spread))
    return 1 / spread


def _all_unlike(rows: Array, kernel: str, gamma: float) -> bool:
    """Not so for a few tight clusters, however far apart they lie."""
    from scipy.spatial.distance import pdist

    some = rows[scattered(len(rows), min(len(rows), 128))]
    return bool(np.exp(-gamma * pdist(some, METRICS[kernel])).mean() < 0.01)


def _expand(
    rows: Array,
    kernel: Kernel,
    k: Count,
    *,
    weights: Array | None,
    landmarks: int | None,
    seed: int,
    single: bool,
) -> tuple[Array | None, Expansion]:
    n = len(rows)
    if kernel.name == "precomputed":
        found = exact(lambda columns: lambda band: rows[band, columns], n, k)
        # New rows have the column means taken off, as the kernel's origin.
        return None, found._replace(bias=np.zeros_like(found.bias))
    points = kernel.points(rows)
    if kernel.name == "linear":
        return _linear(Dense(points, weights), k)
    if landmarks is None or landmarks >= n:
        tiles, bounded = partial(_tiles, kernel, points), kernel.name in (*METRICS, "cosine")
        threaded = kernel.function is None
        return points, exact(
            tiles, n, k, weights=weights, threaded=threaded, single=single and bounded
        )
    # BLAS's own threads, once woken, spin and slow ours.
    with single_threaded_blas():
        # A user's kernel may be defined on the data's own values alone, and not between them.
        support = choose_landmarks(points, landmarks, seed, move=kernel.function is None)
        return support, by_landmarks(kernel, points, support, k, weights)


def _tiles(kernel: Kernel, points: Array, columns: slice) -> Callable[[slice], Array]:
    against = kernel.against(points[columns])
    return lambda band: against(points[band])


def _linear(points: Dense, k: Count) -> tuple[Array, Expansion]:
    """The linear kernel's components are those of PCA, and are their own support."""
    model = pca(points, min(k, *points.values.shape) if isinstance(k, int) else k, tol=1e-12)
    live = max(int(np.count_nonzero(model.deviations)), 1)
    count = k if isinstance(k, int) else live
    axes = model.components[:live] * (model.deviations[:live, None] > 0)
    axes = padded(axes * signs(axes @ points.values.T)[:, None], count)
    values = padded(model.eigenvalues[:live], count) * (points.weight - 1)
    total = model.total_deviation**2 * (points.weight - 1)
    route = f"plain PCA, {model.solver}"
    return axes, Expansion(values, total, np.eye(len(axes)), axes @ model.mean, route)


def _remarks_on(found: Expansion, kernel: Kernel, rows: Dense) -> Iterator[Remark]:
    # Rows that all seem unrelated lie at right angles, at a distance of 1 from the origin.
    own = 1.0 if rows.weights is None else rows.weights @ rows.weights / rows.weight
    if kernel.name in METRICS and found.total > 0.99 * (rows.weight - own) and rows.n_rows > 10:
        log(remark := Remark("rows-all-unlike", ALL_UNLIKE, gamma=kernel.gamma))
        yield remark


def _check_arguments(
    k: Any, kernel: Any, gamma: Any, landmarks: Any, degree: Any, coef0: Any
) -> None:
    if isinstance(check_k(k), str):
        raise ValueError(f"the rule {k!r} is for linear PCA: give a count or a share")
    if not callable(kernel):
        check_choice("kernel", kernel, KERNELS)
    if isinstance(gamma, str):
        check_choice("gamma", gamma, ("scale",))
    elif gamma is not None:
        check_not_negative("gamma", gamma)
    check_not_negative("degree", degree)
    if not (isinstance(coef0, Real) and np.isfinite(float(coef0))):
        raise ValueError(f"{argument('coef0')} cannot be {coef0!r}: give a finite number")
    if landmarks is not None:
        check_count("landmarks", landmarks, 2, remark=", or None for an exact fit")


def _precomputed(data: Any) -> Array:
    table = in_memory(data)
    table.check_cells()
    matrix = table.values
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"a precomputed kernel must be a square matrix, not of shape {matrix.shape}: "
            "give each training row's kernel with every training row"
        )
    some = scattered(len(matrix), min(len(matrix), 64))
    rows = matrix[some].astype(FLOAT64)
    if np.abs(rows - matrix[:, some].T).max() > 1e-4 * np.abs(rows).max():
        raise ValueError("a precomputed kernel must be symmetric: average it with its transpose")
    return matrix
